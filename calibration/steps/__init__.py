"""Each instrument's calibration as a list of steps, with its record and report."""
