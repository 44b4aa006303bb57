"""Collectives that record gradients."""

from gradpy.distributed.nn.functional import *
from gradpy.distributed.nn.functional import __all__ as __all__
