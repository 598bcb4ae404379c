"""Undoing what the examination of a sweep identified."""
