"""The Capture page: connecting, framing, sweeping and reviewing."""
