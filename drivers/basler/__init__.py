"""Basler ace, ace 2 and dart cameras on USB or GigE, through the `pypylon` package."""
