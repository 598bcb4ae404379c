"""Generated shots with known polarization, to train on."""
