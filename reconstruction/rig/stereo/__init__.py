"""Stereo matching: the middle view's disparity, from both side views."""
