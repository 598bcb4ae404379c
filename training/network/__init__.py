"""The network that corrects the estimate at the working size, and its training."""
