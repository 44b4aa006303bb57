"""`torchvision` itself: the public names of `gradpy.vision`."""

from gradpy.compat.version import TORCHVISION as _VERSION
from gradpy.vision import *
from gradpy.vision import __all__ as __all__

__version__ = _VERSION
