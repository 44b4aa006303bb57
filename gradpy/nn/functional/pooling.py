"""Pooling."""

from gradpy.ops.pool import max_pool2d

__all__ = ["max_pool2d"]
