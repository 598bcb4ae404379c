"""Stacks from other labs: folders of images, multi-page TIFFs and NumPy files."""
