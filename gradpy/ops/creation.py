"""New tensors of a given shape: constants, ranges and their `*_like` and `new_*` forms."""

from __future__ import annotations

import math
from contextvars import ContextVar
from typing import Any, TypedDict, Unpack

from gradpy.backends.base import COPY, Backend
from gradpy.backends.registry import backend_for
from gradpy.core import dtypes, formats, shapes
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Dims
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops import placement
from gradpy.ops.base import Tensor, allocate, backend_of, number, op, wrap
from gradpy.ops.elementwise import Operand, assign, positions

__all__ = [
    "arange", "empty", "empty_like", "eye", "full", "full_like", "linspace", "logspace", "ones", "ones_like", "zeros",
    "zeros_like",
]  # fmt: skip


# A gradient check sets this to float64, for the constants that the checked function makes.
default_float = ContextVar("default_float", default=dtypes.float32)


class Options(TypedDict, total=False):
    """The keyword arguments of every function that makes a tensor."""

    dtype: dtypes.dtype | None
    device: DeviceLike | None
    requires_grad: bool
    layout: formats.layout | None  # these two cannot change a result
    pin_memory: bool


class LikeOptions(Options, total=False):
    memory_format: formats.memory_format | None


def resolve(
    name: str, options: Options, dtype: dtypes.dtype, backend: Backend | None = None
) -> tuple[Backend, dtypes.dtype]:
    """The backend and dtype that `options` ask for, given the defaults."""
    for key in options:
        if key not in Options.__optional_keys__:
            raise TypeError(f"{name}() got an unexpected keyword argument {key!r}")
    if options.get("dtype") is not None:
        dtype = dtypes.checked(options["dtype"])
    elif dtype is dtypes.float32:
        dtype = default_float.get()
    if backend is None or options.get("device") is not None:
        backend = backend_for(options.get("device"))
    return placement.home(backend, dtype), dtype


def blank(
    name: str, size: tuple[Any, ...], options: Options, dtype: dtypes.dtype, backend: Backend | None = None
) -> Tensor:
    """An unfilled tensor for a creation function. `size` holds its positional arguments."""
    return allocate(*resolve(name, options, dtype, backend), shapes.new_shape(size))


def blank_like(name: str, input: Tensor, options: LikeOptions) -> Tensor:
    order = options.pop("memory_format", None)
    backend, dtype = resolve(name, options, input.dtype, backend_of(input))
    return wrap(backend.empty(formats.arranged(input._array.layout, dtype, order)))


def finish(tensor: Tensor, options: Options) -> Tensor:
    return tensor.requires_grad_() if options.get("requires_grad") else tensor


def sized(args: tuple[Any, ...], size: Dims | None) -> tuple[Any, ...]:
    """The shape of a call such as `f(2, 3)`, `f((2, 3))` or `f(size=(2, 3))`."""
    if (size is None) == (not args):
        raise TypeError("give the size once, as positional arguments or as size=")
    return args or (size,)


def _filled(tensor: Tensor, value: dtypes.Scalar, options: Options) -> Tensor:
    dtype = tensor.dtype
    dtypes.check_fits(value, dtype)
    backend_of(tensor).pointwise(COPY, dtype, [tensor._array], [dtypes.wrap_scalar(value, dtype)])
    return finish(tensor, options)


@op
def empty(*args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor of the given size whose elements are arbitrary."""
    return finish(blank("empty", sized(args, size), options, dtypes.float32), options)


@op
def zeros(*args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor of zeros of the given size."""
    return _filled(blank("zeros", sized(args, size), options, dtypes.float32), 0, options)


@op
def ones(*args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor of ones of the given size."""
    return _filled(blank("ones", sized(args, size), options, dtypes.float32), 1, options)


@op
def full(size: Dims, fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """Return a tensor whose every element is `fill_value`."""
    if isinstance(size, int):
        raise TypeError(f"full(): size must be a tuple of ints, such as ({size},)")
    value = number("full", fill_value)
    return _filled(blank("full", (size,), options, dtypes.OF_SCALAR[type(value)]), value, options)


@op
def empty_like(input: Tensor, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `empty`, with the shape, dtype and device of `input`."""
    return finish(blank_like("empty_like", input, options), options)


@op
def zeros_like(input: Tensor, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `zeros`, with the shape, dtype and device of `input`."""
    return _filled(blank_like("zeros_like", input, options), 0, options)


@op
def ones_like(input: Tensor, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `ones`, with the shape, dtype and device of `input`."""
    return _filled(blank_like("ones_like", input, options), 1, options)


@op
def full_like(input: Tensor, fill_value: Operand, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `full`, with the shape, dtype and device of `input`."""
    return _filled(blank_like("full_like", input, options), number("full_like", fill_value), options)


def new_empty(input: Tensor, *args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Like `empty`, with this tensor's dtype and device."""
    return finish(blank("new_empty", sized(args, size), options, input.dtype, backend_of(input)), options)


def new_zeros(input: Tensor, *args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Like `zeros`, with this tensor's dtype and device."""
    return new_full(input, shapes.integers(sized(args, size)), 0, **options)


def new_ones(input: Tensor, *args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Like `ones`, with this tensor's dtype and device."""
    return new_full(input, shapes.integers(sized(args, size)), 1, **options)


def new_full(input: Tensor, size: Dims, fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """Like `full`, with this tensor's dtype and device."""
    tensor = blank("new_full", (size,), options, input.dtype, backend_of(input))
    return _filled(tensor, number("new_full", fill_value), options)


_RANGE = Formula("arange", lambda i, start, step: start + i * step, 3)
# Counting from the nearer end makes both ends exact.
_LINSPACE = Formula(
    "linspace", lambda i, start, end, step, last: s.where(2 * i <= last, start + i * step, end - (last - i) * step), 5
)
_EYE = Formula("eye", s.eq, 2)


def _from_positions(tensor: Tensor, formula: Formula, dtype: dtypes.dtype, *values: dtypes.Scalar) -> Tensor:
    backend, shape = backend_of(tensor), tensor.shape
    axes = [positions(backend, shape, shapes.replaced((0,) * len(shape), dim, 1))._array for dim in range(len(shape))]
    backend.pointwise(formula, dtype, [tensor._array], [*axes, *(dtypes.wrap_scalar(each, dtype) for each in values)])
    return tensor


@op
def arange(
    start: Operand | None = None, end: Operand | None = None, step: Operand = 1, **options: Unpack[Options]
) -> Tensor:
    """Return the numbers from `start` up to but not including `end`. One argument alone is the end."""
    if end is None:
        start, end = None, start
    first, stop, gap = (number("arange", each) for each in (0 if start is None else start, end, step))
    whole = not any(isinstance(each, float) for each in (first, stop, gap))
    if gap == 0 or not all(map(math.isfinite, (first, stop, gap))):
        raise RuntimeError(f"arange: cannot count from {first} to {stop} in steps of {gap}")
    if (stop - first) * gap < 0:
        raise RuntimeError(f"arange: the bounds {first} and {stop} are inconsistent with the sign of step {gap}")
    count = -((first - stop) // gap) if whole else math.ceil((stop - first) / gap)
    tensor = blank("arange", (count,), options, dtypes.int64 if whole else dtypes.float32)
    if tensor.dtype is dtypes.bool_:
        raise NotImplementedError("arange is not implemented for bool")
    exact = all(float(each).is_integer() and abs(each) < 2**31 for each in (first, stop, gap))
    dtype = dtypes.int64 if exact or not tensor.dtype.is_floating_point else tensor.dtype
    return finish(_from_positions(tensor, _RANGE, dtype, first, gap), options)


@op
def linspace(start: Operand, end: Operand, steps: int, **options: Unpack[Options]) -> Tensor:
    """Return `steps` evenly spaced numbers from `start` to `end`, both included."""
    first, last = number("linspace", start), number("linspace", end)
    tensor = blank("linspace", (steps,), options, dtypes.float32)
    dtype = dtypes.promote_types(tensor.dtype, dtypes.float32)
    _from_positions(tensor, _LINSPACE, dtype, first, last, (last - first) / max(steps - 1, 1), steps - 1)
    return finish(tensor, options)


@op
def logspace(start: Operand, end: Operand, steps: int, base: float = 10.0, **options: Unpack[Options]) -> Tensor:
    """Return `base` to the power of each number in `linspace(start, end, steps)`."""
    backend, dtype = resolve("logspace", options, dtypes.float32)
    exponents = linspace(start, end, steps, dtype=dtypes.promote_types(dtype, dtypes.float32), device=backend.device)
    return finish((base**exponents).to(dtype), options)


@op
def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """Return an `n` by `m` matrix with ones on its diagonal."""
    tensor = blank("eye", (n, n if m is None else m), options, dtypes.float32)
    return finish(_from_positions(tensor, _EYE, dtypes.int32), options)


def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every element to `value`."""
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"fill_ only supports a 0-dimensional value, but got shape {list(value.shape)}")
    return assign("fill_", input, value)


def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""
    return assign("zero_", input, 0)


class Methods:
    new_empty, new_zeros, new_ones, new_full = new_empty, new_zeros, new_ones, new_full
    fill_, zero_ = fill_, zero_
