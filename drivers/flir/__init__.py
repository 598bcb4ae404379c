"""The rig's three FLIR Blackfly S cameras, through the `PySpin` package."""
