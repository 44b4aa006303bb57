"""`torchvision` itself: the public names of `gradpy.vision`."""

from importlib import import_module as _import_module

from gradpy.compat.version import TORCHVISION as _VERSION
from gradpy.vision import *
from gradpy.vision import __all__ as __all__

__version__ = _VERSION

_import_module("torch")  # as the real one does, which settles where tensors start
