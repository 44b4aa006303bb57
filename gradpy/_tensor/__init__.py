"""The `Tensor` class, and the seam that every public call passes. Its ops are declared in `gradpy.ops`."""

from gradpy._tensor.copying import _unpickle
from gradpy._tensor.tensor import Tensor

__all__ = ["Tensor", "_unpickle"]  # pickles find both here
