"""Tools around training."""

from gradpy.utils import data

__all__ = ["data"]
