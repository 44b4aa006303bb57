"""The switches of PyTorch's backends."""

from gradpy.backends import *
from gradpy.backends import __all__ as __all__
