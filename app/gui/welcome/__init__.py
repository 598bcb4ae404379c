"""The Welcome page: projects, the simulated bench, and the way to the first kept scene."""
