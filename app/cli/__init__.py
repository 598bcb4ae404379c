"""The `stokeslab` command. Commands import the engine when they run, to keep --help quick."""

from .main import main

__all__ = ["main"]
