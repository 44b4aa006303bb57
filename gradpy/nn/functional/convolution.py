"""Convolutions."""

from gradpy.ops.conv import conv2d

__all__ = ["conv2d"]
