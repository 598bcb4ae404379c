"""Reconstructing polarization and depth in the middle view, from the rig's three views."""
