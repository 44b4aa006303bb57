"""Element types and PyTorch's rules for promoting them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gradpy.core import spelling

Scalar = bool | int | float

FLOAT32_OVERFLOW = 3.4028235677973366e38  # the smallest number that rounds to infinity

_BOOLEAN, _INTEGRAL, _FLOATING = range(3)


class dtype:
    """The type of a tensor's elements, such as `gradpy.float32`."""

    __slots__ = ("_category", "_rank", "is_floating_point", "is_signed", "itemsize", "name")

    is_complex = False

    def __init__(self, name: str, itemsize: int, category: int, signed: bool = True) -> None:
        self.name = name
        self.itemsize = itemsize
        self.is_signed = signed
        self.is_floating_point = category == _FLOATING
        self._category = category
        self._rank = (category, itemsize)

    def __repr__(self) -> str:
        return f"{spelling.package}.{self.name}"

    def __reduce__(self) -> str:
        return "bool_" if self is bool_ else self.name  # dtypes compare by identity, so a copy must be the original


bool_ = dtype("bool", 1, _BOOLEAN, signed=False)
uint8 = dtype("uint8", 1, _INTEGRAL, signed=False)
int32 = dtype("int32", 4, _INTEGRAL)
int64 = dtype("int64", 8, _INTEGRAL)
float32 = dtype("float32", 4, _FLOATING)
float64 = dtype("float64", 8, _FLOATING)

# These exist only as names, for `autocast` and for scripts' tables of options. No tensor has them.
float16 = dtype("float16", 2, _FLOATING)
bfloat16 = dtype("bfloat16", 2, _FLOATING)

# Internal. An array of this type has no memory: each element is its own address.
position = dtype("position", 8, _INTEGRAL)

ALL = {each.name: each for each in (bool_, uint8, int32, int64, float32, float64)}
OF_SCALAR: dict[type, dtype] = {bool: bool_, int: int64, float: float32}


def named(name: str) -> dtype:
    """The dtype that NumPy and PyTorch call `name`."""
    if name not in ALL:
        raise TypeError(f"gradpy has no dtype {name}; convert the data to one of {', '.join(ALL)}")
    return ALL[name]


def checked(value: object) -> dtype:
    """`value` as a dtype. As in PyTorch, Python's `float`, `int` and `bool` are accepted too."""
    if isinstance(value, dtype):
        if value in (float16, bfloat16):
            raise NotImplementedError(f"gradpy has no {value.name} tensors: use float32")
        return value
    if isinstance(value, type) and value in OF_SCALAR:
        return float64 if value is float else OF_SCALAR[value]
    raise TypeError(f"dtype must be a {spelling.package}.dtype, not {value!r}")


class finfo:
    """The range and precision of a floating point dtype."""

    def __init__(self, type: dtype = float32) -> None:
        if not checked(type).is_floating_point:
            raise TypeError(f"finfo() needs a floating point dtype, got {type}: use iinfo()")
        info = np.finfo(checked(type).name)
        self.dtype, self.bits = info.dtype.name, info.bits
        self.min, self.max, self.eps = float(info.min), float(info.max), float(info.eps)
        self.tiny = self.smallest_normal = float(info.tiny)
        self.resolution = 10.0**-info.precision


class iinfo:
    """The range of an integer dtype."""

    def __init__(self, type: dtype) -> None:
        if checked(type)._category != _INTEGRAL:
            raise TypeError(f"iinfo() needs an integer dtype, got {type}")
        info = np.iinfo(checked(type).name)
        self.dtype, self.bits, self.min, self.max = info.dtype.name, info.bits, info.min, info.max


def promote_types(type1: dtype, type2: dtype) -> dtype:
    """Return the smallest dtype that is at least as general as both arguments."""
    return type1 if type1._rank >= type2._rank else type2


def can_cast(from_: dtype, to: dtype) -> bool:
    """Return whether a result of dtype `from_` may be written into a tensor of dtype `to`."""
    return from_._category <= to._category


def promote_tiers(*tiers: Iterable[dtype]) -> dtype:
    """The result type of operands given in order of priority: tensors, 0-dim tensors, Python scalars.

    A later tier counts only if it brings a higher category: float over integer over boolean.
    """
    result = None
    for tier in tiers:
        widest = max(tier, key=lambda each: each._rank, default=None)
        if widest is not None and (result is None or widest._category > result._category):
            result = widest
    assert result is not None
    return int64 if result is position else result


def arithmetic_type(stored: dtype) -> dtype:
    """The type in which kernels compute on elements stored as `stored`."""
    return int32 if stored.itemsize == 1 else stored


def wrap_scalar(value: Scalar, to: dtype) -> Scalar:
    """`value` as an operand of type `to`. Integers wrap around, as they do in tensor arithmetic."""
    if to.is_floating_point:
        return float(value)
    if to is bool_:
        return int(bool(value))
    number = int(value)
    if not -(2**63) <= number < 2**64:
        raise OverflowError(f"{number} does not fit in a 64-bit integer")
    size = 256**to.itemsize
    lowest = -size // 2 if to.is_signed else 0
    return (number - lowest) % size + lowest


def check_fits(value: Scalar, to: dtype) -> None:
    """Refuse a fill value that a tensor of type `to` cannot hold."""
    if to is float32:
        fits = not FLOAT32_OVERFLOW <= abs(value) < float("inf")
    elif to._category == _INTEGRAL:
        size = 256**to.itemsize
        fits = -size // 2 <= value < size // 2 if to.is_signed else -size < value < size
    else:
        fits = True
    if not fits:
        raise RuntimeError(f"value {value} cannot be converted to type {to.name} without overflow")
