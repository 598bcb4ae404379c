"""The predictor of polarization from one RGB image, in PyTorch."""
