"""The command line: arguments, reading files and printing."""

from .entry import main

__all__ = ["main"]
