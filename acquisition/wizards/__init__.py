"""The calibration wizards, which run the steps of `calibration.steps` on an instrument."""
