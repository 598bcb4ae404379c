"""The networks in PyTorch, their training, and scenes to train them on."""
