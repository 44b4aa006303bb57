"""Images: what torchvision is to PyTorch."""

from gradpy.vision import datasets, transforms, utils

__all__ = ["datasets", "transforms", "utils"]
