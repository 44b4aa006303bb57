"""Names for annotations."""

from gradpy import Size, device, dtype
from gradpy import Tensor as Tensor

Device = device | str | int | None
Number = int | float | bool
_dtype = dtype
_size = Size | list[int] | tuple[int, ...]
