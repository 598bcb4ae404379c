"""How the bench must stand for a calibration step, and whether live frames show that it does."""
