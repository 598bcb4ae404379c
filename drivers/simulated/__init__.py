"""The simulated bench: a scene of known polarization, a sensor, and an ELL14 emulator."""
