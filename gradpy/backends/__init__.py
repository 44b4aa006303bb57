"""Backends: primitives over strided arrays on each kind of device. They know nothing of gradients.

Only the switches that PyTorch keeps under this name are public.
"""

from gradpy.backends import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]
