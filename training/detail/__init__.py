"""Training the detail network, which judges the bands of a shot at full size."""
