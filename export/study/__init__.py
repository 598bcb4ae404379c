"""The angle study: how many polarizer angles a precision needs."""
