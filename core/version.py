"""The installed version, which every stored file records."""

from importlib.metadata import version

VERSION = version("stokeslab")
"""The installed release of stokeslab."""
