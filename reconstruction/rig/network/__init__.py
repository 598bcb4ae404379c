"""The rig's network at work: what it is shown, and running it without PyTorch."""
