"""The Calibrate page: both instruments' wizards."""
