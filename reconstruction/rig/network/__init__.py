"""The rig's two networks: their inputs, and running them without PyTorch."""
