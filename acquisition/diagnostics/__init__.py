"""What is installed and connected, and the self-tests of the devices."""
