"""Captures a function's launches once, fuses them, and replays them without running its Python."""

from gradpy.compiler.api import compile

__all__ = ["compile"]
