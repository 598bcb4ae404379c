"""Taking a sweep: metering, the angles, and the polarizer-off RGB frame."""
