"""A calibration step's results as pictures: what they show, and how they are drawn."""
