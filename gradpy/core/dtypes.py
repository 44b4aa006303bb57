"""The table of element types, and PyTorch's rules for promoting them. A new dtype is a row."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from gradpy.core import spelling
from gradpy.core.errors import warn

Scalar = bool | int | float

FLOAT32_OVERFLOW = 3.4028235677973366e38  # the smallest number that rounds to infinity

_BOOLEAN, _INTEGRAL, _FLOATING, _COMPLEX = range(4)


def _ml_dtypes() -> Any:
    return importlib.import_module("ml_dtypes")  # that takes most of a second, so only programs that need it pay


class dtype:
    """The type of a tensor's elements, such as `gradpy.float32`."""

    def __init__(
        self,
        name: str,
        category: int,
        below: Iterable[dtype] = (),
        compute: dtype | None = None,
        stored_only: bool = False,
        itemsize: int = 0,
    ) -> None:
        self.name, self._category = name, category
        self._foreign = name.startswith(("bfloat", "float8"))  # NumPy has it only through ml_dtypes
        self._compute: dtype = compute or self  # what a kernel holds once it has loaded an element
        self._stored_only = stored_only  # if so, arithmetic on it gives results of the compute type
        self._above: frozenset[dtype] = frozenset({self}).union(*(each._above for each in below))  # in the lattice
        self.itemsize = itemsize or self._numpy.itemsize
        self.is_floating_point, self.is_complex = category == _FLOATING, category == _COMPLEX
        self._inexact = category >= _FLOATING  # only these have gradients
        self._double = name in ("float64", "complex128")  # GPUs lack these
        self.is_signed = not (name.startswith(("bool", "uint")) or name.endswith("fnu"))
        self._narrow_float = self.is_floating_point and compute is not None

    @functools.cached_property
    def _numpy(self) -> np.dtype:
        """How the host stores it."""
        return np.dtype(getattr(_ml_dtypes(), self.name) if self._foreign else self.name.replace("position", "int64"))

    def to_real(self) -> dtype:
        """Return the dtype of a complex number's parts. Any other dtype stays as it is."""
        return self if not self.is_complex else float64 if self._double else float32

    def to_complex(self) -> dtype:
        """Return the smallest complex dtype that holds this floating point one."""
        if not self._inexact:
            raise RuntimeError(f"{self} has no complex counterpart: it is not a floating point dtype")
        return complex128 if self._double else complex64

    def __repr__(self) -> str:
        return f"{spelling.package}.{self.name}"

    def __reduce__(self) -> str:
        return "bool_" if self is bool_ else self.name  # dtypes compare by identity, so a copy must be the original


# From the top of the promotion lattice down.
complex128 = dtype("complex128", _COMPLEX)
complex64 = dtype("complex64", _COMPLEX, below=[complex128])
float64 = dtype("float64", _FLOATING, below=[complex128])
float32 = dtype("float32", _FLOATING, below=[float64, complex64])
float16 = dtype("float16", _FLOATING, below=[float32], compute=float32)
bfloat16 = dtype("bfloat16", _FLOATING, below=[float32], compute=float32, itemsize=2)
int64 = dtype("int64", _INTEGRAL, below=[float16, bfloat16])
int32 = dtype("int32", _INTEGRAL, below=[int64])
int16 = dtype("int16", _INTEGRAL, below=[int32], compute=int32)
int8 = dtype("int8", _INTEGRAL, below=[int16], compute=int32)
uint8 = dtype("uint8", _INTEGRAL, below=[int16], compute=int32)
bool_ = dtype("bool", _BOOLEAN, below=[uint8, int8], compute=int32)

uint16 = dtype("uint16", _INTEGRAL, below=[int32], compute=int32, stored_only=True)
uint32 = dtype("uint32", _INTEGRAL, below=[int64], compute=int64, stored_only=True)
uint64 = dtype("uint64", _INTEGRAL, below=[int64], compute=int64, stored_only=True)
float8_e4m3fn = dtype("float8_e4m3fn", _FLOATING, below=[float32], compute=float32, stored_only=True, itemsize=1)
float8_e4m3fnuz = dtype("float8_e4m3fnuz", _FLOATING, below=[float32], compute=float32, stored_only=True, itemsize=1)
float8_e5m2 = dtype("float8_e5m2", _FLOATING, below=[float32], compute=float32, stored_only=True, itemsize=1)
float8_e5m2fnuz = dtype("float8_e5m2fnuz", _FLOATING, below=[float32], compute=float32, stored_only=True, itemsize=1)
float8_e8m0fnu = dtype("float8_e8m0fnu", _FLOATING, below=[float32], compute=float32, stored_only=True, itemsize=1)

ALL = {each.name: each for each in list(globals().values()) if isinstance(each, dtype)}

# Internal. An array of this type has no memory: each element is its own address.
position = dtype("position", _INTEGRAL, below=[int64], itemsize=8)

OF_SCALAR: dict[type, dtype] = {bool: bool_, int: int64, float: float32, complex: complex64}
BITS = {1: uint8, 2: uint16, 4: int32, 8: int64}  # by size, a type that carries any bits unchanged

_LEAST = {each._above: each for each in ALL.values()}


def default() -> dtype:
    """The dtype of Python's floats, and of the tensors that are made without one."""
    return OF_SCALAR[float]


def single(type: dtype) -> dtype:
    """The dtype that a GPU takes in place of this one."""
    return type if not type._double else complex64 if type.is_complex else float32


def named(name: str) -> dtype:
    """The dtype that NumPy and PyTorch call `name`."""
    if name not in ALL:
        raise TypeError(f"gradpy has no dtype {name}; convert the data to one of {', '.join(ALL)}")
    return ALL[name]


@functools.lru_cache(maxsize=256)
def of_numpy(type: np.dtype) -> dtype:
    """Cached, as NumPy takes microseconds to spell a name."""
    return named(type.name)


def checked(value: object) -> dtype:
    """`value` as a dtype. As in PyTorch, Python's `complex`, `float`, `int` and `bool` are accepted too."""
    if isinstance(value, dtype):
        return value
    if isinstance(value, type) and value in OF_SCALAR:
        return {float: float64, complex: complex128}.get(value, OF_SCALAR[value])
    raise TypeError(f"dtype must be a {spelling.package}.dtype, not {value!r}")


class finfo:
    """The range and precision of a floating point dtype."""

    def __init__(self, type: dtype | None = None) -> None:
        type = default() if type is None else checked(type).to_real()
        if not type.is_floating_point:
            raise TypeError(f"finfo() needs a floating point dtype, got {type}: use iinfo()")
        info = (_ml_dtypes() if type._foreign else np).finfo(type._numpy)
        self.dtype, self.bits = type.name, 8 * type.itemsize
        self.min, self.max, self.eps = float(info.min), float(info.max), float(info.eps)
        self.tiny = self.smallest_normal = float(info.tiny)
        self.resolution = 10.0 ** -int(info.nmant * math.log10(2))

    def __repr__(self) -> str:
        shown = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        return f"finfo({''.join(f'{name}={getattr(self, name):g}, ' for name in shown)}dtype={self.dtype})"


class iinfo:
    """The range of an integer dtype."""

    def __init__(self, type: dtype) -> None:
        if checked(type)._category != _INTEGRAL:
            raise TypeError(f"iinfo() needs an integer dtype, got {type}")
        info = np.iinfo(checked(type).name)
        self.dtype, self.bits, self.min, self.max = info.dtype.name, info.bits, info.min, info.max

    def __repr__(self) -> str:
        return f"iinfo(min={self.min:g}, max={self.max:g}, dtype={self.dtype})"


def promote_types(type1: dtype, type2: dtype) -> dtype:
    """Return the smallest dtype that is at least as general as both arguments."""
    type1, type2 = checked(type1), checked(type2)
    return type1 if type1 is type2 else _LEAST[type1._above & type2._above]


def can_cast(from_: dtype, to: dtype) -> bool:
    """Return whether a result of dtype `from_` may be written into a tensor of dtype `to`."""
    return from_._category <= to._category


def promote_tiers(*tiers: Sequence[dtype]) -> dtype:
    """The result type of operands given in order of priority: tensors, 0-dim tensors, Python scalars.

    A later tier counts only if it brings a higher category: complex over float over integer over boolean.
    Floats keep their precision when they become complex.
    """
    result = None
    for tier in filter(None, tiers):
        widest = functools.reduce(promote_types, tier)
        if result is None or widest._category > result._category:
            result = result.to_complex() if result and result.is_floating_point else widest
    assert result is not None
    return int64 if result is position else result


def alike(*types: dtype) -> bool:
    """Whether an op that needs one dtype takes these. PyTorch wants them equal. gradpy also takes a narrow type in
    place of the one that it computes in, and promotes. bool and uint8 stand only for themselves, being masks."""
    return len({each if each in (bool_, uint8) else each._compute for each in types}) == 1


def is_index(type: dtype) -> bool:
    return type._category == _INTEGRAL and type is not uint8


def accumulator(stored: dtype) -> dtype:
    """The type for partial sums and statistics, which a narrow float would round or overflow."""
    return stored._compute if stored._narrow_float else stored


def converted(values: np.ndarray, to: dtype) -> np.ndarray:
    """Host values in another dtype, rounded as PyTorch and the kernels round. The caller silences NumPy."""
    if values.dtype == to._numpy:
        return values
    if values.dtype.kind == "c" and not to.is_complex and to is not bool_:
        values = values.real
    if values.dtype.kind not in "biu" and values.itemsize < 4:
        values = values.astype(np.float32)
    if to._narrow_float:
        values = values.astype(np.float32, copy=False)
        if to is float8_e4m3fn:  # it has no infinity, and saturates
            values = np.clip(values, -448, 448)
        elif to is float8_e8m0fnu:  # it has neither a sign nor a zero, and anything above its least value rounds up
            values = np.where(np.abs(values) <= 2.0**-127, 2.0**-127, np.maximum(np.abs(values), 2.0**-126))
    elif values.dtype.kind == "f" and to._category == _INTEGRAL and to._compute is not to and to is not uint64:
        values = values.astype(np.int64)  # so that floats out of range wrap on every processor
    return np.asarray(values).astype(to._numpy)


def rounded(value: Scalar, to: dtype) -> float:
    """The nearest value of a floating point dtype."""
    with np.errstate(all="ignore"):
        return converted(np.array(float(value)), to).item()


def wrap_scalar(value: Scalar, to: dtype) -> Scalar:
    """`value` as an operand of type `to`. Integers wrap around, as they do in tensor arithmetic."""
    if to.is_floating_point:
        return float(value)
    if to is bool_:
        return int(bool(value))
    if to.is_complex:
        return cast(Scalar, complex(value))
    number = int(value)
    if not -(2**63) <= number < 2**64:
        raise OverflowError(f"{number} does not fit in a 64-bit integer")
    size = 256**to.itemsize
    lowest = -size // 2 if to.is_signed else 0
    return (number - lowest) % size + lowest


@functools.cache
def _overflow(of: dtype) -> float:
    return FLOAT32_OVERFLOW if of.to_real() is float32 else math.nextafter(finfo(of).max, math.inf)


def check_fits(value: Scalar, to: dtype) -> None:
    """Refuse a fill value that a tensor of type `to` cannot hold."""
    if type(cast(object, value)) is complex:
        fits = (to.is_complex or to is bool_ or not value.imag) and _fits(value.real, to) and _fits(value.imag, to)
    else:
        fits = _fits(value, to)
    if not fits:
        raise RuntimeError(f"value {value} cannot be converted to type {to.name} without overflow")


def _fits(value: Scalar, to: dtype) -> bool:
    if to._inexact:
        return not _overflow(to) <= abs(value) < math.inf
    size = 256**to.itemsize
    return to is bool_ or (-size // 2 <= value < size // 2 if to.is_signed else -size < value < size)


def fill_value(value: Scalar, to: dtype) -> Scalar:
    """`value`, checked. Masks are often filled with -1e9, so a narrow float takes its own limit in place of that."""
    if not (to._narrow_float and _overflow(to) <= abs(value) < FLOAT32_OVERFLOW) or value.imag:
        check_fits(value, to)
        return value.real if type(cast(object, value)) is complex and not value.imag else value
    limit = math.copysign(finfo(to).max, value.real)
    warn(f"{value:g} does not fit in {to.name}, so {limit:g} is used. PyTorch raises here.")
    return limit
