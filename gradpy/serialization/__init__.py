"""Checkpoints: nested tensors, plain values and whole objects in a safetensors file, and PyTorch's own files."""

from gradpy.serialization.allow_list import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals
from gradpy.serialization.checkpoint import load, save

__all__ = ["add_safe_globals", "clear_safe_globals", "get_safe_globals", "load", "safe_globals", "save"]
