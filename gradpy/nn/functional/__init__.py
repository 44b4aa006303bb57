"""The layers and losses as plain functions, under PyTorch's headings. Each file's `__all__` lists its own."""

import inspect as _inspect

from gradpy.nn.functional.activation import *
from gradpy.nn.functional.attention import *
from gradpy.nn.functional.conv import *
from gradpy.nn.functional.distance import *
from gradpy.nn.functional.dropout import *
from gradpy.nn.functional.embedding import *
from gradpy.nn.functional.linear import *
from gradpy.nn.functional.loss import *
from gradpy.nn.functional.multi_head import *
from gradpy.nn.functional.normalization import *
from gradpy.nn.functional.padding import *
from gradpy.nn.functional.pooling import *
from gradpy.nn.functional.vision import *

__all__ = sorted(name for name, value in globals().items() if _inspect.isfunction(value))
