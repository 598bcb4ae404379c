"""Findings about a shot, and the refusal of views that would be misread."""
