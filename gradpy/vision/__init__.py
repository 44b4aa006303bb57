"""Images: what torchvision is to PyTorch."""

from gradpy.vision import datasets

__all__ = ["datasets"]
