"""Checkpoints: nested tensors and plain values in a safetensors file."""

from gradpy.serialization.checkpoint import load, save

__all__ = ["load", "save"]
