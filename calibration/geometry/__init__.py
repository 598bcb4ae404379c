"""Lenses and camera poses, from images of a printed board."""
