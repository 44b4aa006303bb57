"""`torch` itself: gradpy's public names, and the few that only PyTorch's scripts need."""

from importlib import import_module as _import_module

from gradpy import *
from gradpy import __all__ as __all__
from gradpy.compat.foreach import FUNCTIONS as _FOREACH
from gradpy.compat.version import TORCH as _VERSION

__version__ = _VERSION

globals().update(_FOREACH)
_import_module(".backends", __name__)  # takes the place of gradpy's, which also holds the backends themselves
