"""`Dim`, which says that a size may change."""

from __future__ import annotations

import copy
import enum
from typing import ClassVar


class Hint(enum.Enum):
    AUTO = "dynamic if the model allows it"
    DYNAMIC = "dynamic"
    STATIC = "fixed"


class Dim:
    """A named size, from `min` to `max`. `16 * Dim("n") + 1` stands for only some sizes.

    `Dim.DYNAMIC` is a size without a name, `Dim.AUTO` is one if the model allows it, and `Dim.STATIC` is fixed.
    """

    AUTO: ClassVar[Hint] = Hint.AUTO
    DYNAMIC: ClassVar[Hint] = Hint.DYNAMIC
    STATIC: ClassVar[Hint] = Hint.STATIC

    def __init__(self, name: str, *, min: int | None = None, max: int | None = None) -> None:
        if not isinstance(name, str) or not name:
            raise ValueError(f"Dim: expected a name, got {name!r}")
        if max is not None and max <= (min or 0):
            raise ValueError(f"Dim: max must be above min, got min={min} and max={max}")
        # The size is `_factor * root + _offset`, and the bounds are those of the root.
        self._root, self._least, self._most, self._factor, self._offset = name, min, max, 1, 0

    @property
    def __name__(self) -> str:
        scaled = self._root if self._factor == 1 else f"{self._factor}*{self._root}"
        return f"{scaled} {'+' if self._offset > 0 else '-'} {abs(self._offset)}" if self._offset else scaled

    def __repr__(self) -> str:
        return f"Dim({self.__name__!r})"

    def _derived(self, factor: int, offset: int) -> Dim:
        if type(factor) is not int or type(offset) is not int or factor < 1:
            raise NotImplementedError("a Dim can only be multiplied by a positive integer, or have an integer added")
        result = copy.copy(self)
        result._factor, result._offset = self._factor * factor, self._offset * factor + offset
        return result

    def __mul__(self, factor: int) -> Dim:
        return self._derived(factor, 0)

    def __add__(self, offset: int) -> Dim:
        return self._derived(1, offset)

    def __sub__(self, offset: int) -> Dim:
        return self._derived(1, -offset if isinstance(offset, int) else offset)

    __rmul__, __radd__ = __mul__, __add__
