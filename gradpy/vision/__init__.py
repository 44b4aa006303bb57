"""Images: what torchvision is to PyTorch."""

from gradpy.vision import datasets, io, ops, transforms, utils

__all__ = ["datasets", "io", "ops", "transforms", "utils"]
