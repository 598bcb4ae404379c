"""Taking shots with the rig, with or without ground truth."""
