"""Captures a function's launches once, fuses them, and replays them without running its Python."""

from gradpy.compiler.api import compile
from gradpy.compiler.controls import config, disable, is_compiling, reset

__all__ = ["compile", "config", "disable", "is_compiling", "reset"]
