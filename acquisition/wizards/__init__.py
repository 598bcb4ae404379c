"""The procedures behind the calibration wizards."""
