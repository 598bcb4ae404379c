"""The rig's network in PyTorch, its training, and scenes to train it on."""
