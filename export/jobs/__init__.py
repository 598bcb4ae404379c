"""Gathering many captures, and running a job on each in processes or on a cluster."""
