"""Names for annotations."""

from gradpy import Size, device, dtype
from gradpy import Tensor as Tensor

Device = device | str | int | None
Number = int | float | bool
_device, _dtype = device, dtype
_bool, _float, _int = bool, float, int
_size = Size | list[int] | tuple[int, ...]
