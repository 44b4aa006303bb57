"""Tools around training."""

from gradpy.utils import checkpoint, data

__all__ = ["checkpoint", "data"]
