"""Training the detail network, which filters the bands of a shot at full size."""
