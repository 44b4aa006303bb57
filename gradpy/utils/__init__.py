"""Tools around training."""

from gradpy.utils import checkpoint, data, hooks

__all__ = ["checkpoint", "data", "hooks"]
