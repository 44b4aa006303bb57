"""The release that gradpy follows, and the toolkits that it was built with: none."""

from gradpy.compat.version import TORCH

__version__ = str(TORCH)
cuda = hip = rocm = xpu = None
debug = False
