"""New tensors of a given shape: constants, ranges, and their `*_like` and `new_*` forms."""

from __future__ import annotations

import math
from contextvars import ContextVar
from typing import Any, TypedDict, Unpack

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.backends.base import Backend
from gradpy.backends.registry import backend_for
from gradpy.core import dtypes, formats, shapes
from gradpy.core.devices import DeviceLike
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Dims
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import sized
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.primitives import memory, placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.copy import filled
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import Operand, apply_as, number, result_type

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
    elif dtype is dtypes.complex64:
        dtype = default_float.get().to_complex()
    if backend is None or options.get("device") is not None:
        backend = backend_for(options.get("device"))
    return placement.home(backend, dtype), dtype


def _fresh(
    name: str, size: tuple[Any, ...], options: Options, dtype: dtypes.dtype, backend: Backend | None = None
) -> tuple[Backend, Layout]:
    """Where a new tensor goes, and its layout. `size` holds the call's positional arguments."""
    backend, dtype = resolve(name, options, dtype, backend)
    return backend, contiguous(dtype, shapes.new_shape(size))


def fresh_like(name: str, input: Tensor, options: LikeOptions) -> tuple[Backend, Layout]:
    order = options.pop("memory_format", None)
    backend, dtype = resolve(name, options, input.dtype, backend_of(input))
    return backend, formats.arranged(input._array.layout, dtype, order)


def finish(tensor: Tensor, options: Options) -> Tensor:
    return tensor.requires_grad_() if options.get("requires_grad") else tensor


def _filled(place: tuple[Backend, Layout], value: dtypes.Scalar, options: Options) -> Tensor:
    return finish(filled(*place, dtypes.fill_value(value, place[1].dtype)), options)


@op(FUNCTION)
def empty(*args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor of the given size whose elements are arbitrary."""
    return finish(memory.empty(*_fresh("empty", sized(args, size), options, dtypes.default())), options)


@op(FUNCTION)
def zeros(*args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor of zeros of the given size."""
    return _filled(_fresh("zeros", sized(args, size), options, dtypes.default()), 0, options)


@op(FUNCTION)
def ones(*args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor of ones of the given size."""
    return _filled(_fresh("ones", sized(args, size), options, dtypes.default()), 1, options)


@op(FUNCTION)
def full(size: Dims, fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """Return a tensor whose every element is `fill_value`."""
    if isinstance(size, int):
        raise TypeError(f"full(): size must be a tuple of ints, such as ({size},)")
    value = number("full", fill_value)
    return _filled(_fresh("full", (size,), options, dtypes.OF_SCALAR[type(value)]), value, options)


@op(FUNCTION)
def empty_like(input: Tensor, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `empty`, with the shape, dtype and device of `input`."""
    return finish(memory.empty(*fresh_like("empty_like", input, options)), options)


@op(FUNCTION)
def zeros_like(input: Tensor, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `zeros`, with the shape, dtype and device of `input`."""
    return _filled(fresh_like("zeros_like", input, options), 0, options)


@op(FUNCTION)
def ones_like(input: Tensor, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `ones`, with the shape, dtype and device of `input`."""
    return _filled(fresh_like("ones_like", input, options), 1, options)


@op(FUNCTION)
def full_like(input: Tensor, fill_value: Operand, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `full`, with the shape, dtype and device of `input`."""
    return _filled(fresh_like("full_like", input, options), number("full_like", fill_value), options)


@op(METHOD)
def new_empty(input: Tensor, *args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Like `empty`, with this tensor's dtype and device."""
    return finish(
        memory.empty(*_fresh("new_empty", sized(args, size), options, input.dtype, backend_of(input))), options
    )


@op(METHOD)
def new_zeros(input: Tensor, *args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Like `zeros`, with this tensor's dtype and device."""
    return _filled(_fresh("new_zeros", sized(args, size), options, input.dtype, backend_of(input)), 0, options)


@op(METHOD)
def new_ones(input: Tensor, *args: Dims, size: Dims | None = None, **options: Unpack[Options]) -> Tensor:
    """Like `ones`, with this tensor's dtype and device."""
    return _filled(_fresh("new_ones", sized(args, size), options, input.dtype, backend_of(input)), 1, options)


@op(METHOD)
def new_full(input: Tensor, size: Dims, fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """Like `full`, with this tensor's dtype and device."""
    place = _fresh("new_full", (size,), options, input.dtype, backend_of(input))
    return _filled(place, number("new_full", fill_value), options)


@op(METHOD)
def new_empty_strided(input: Tensor, size: Dims, stride: Dims, **options: Unpack[Options]) -> Tensor:
    """Like `new_empty`, with these strides."""
    layout = Layout(input.dtype, shapes.new_shape((size,)), shapes.integers((stride,)))
    whole = memory.empty(*_fresh("new_empty_strided", (layout.end,), options, input.dtype, backend_of(input)))
    return finish(standalone(whole.as_strided(layout.shape, layout.strides)), options)


_RANGE = Formula("arange", lambda i, start, step: start + i * step, 3)
# Counting from the nearer end makes both ends exact.
_LINSPACE = Formula(
    "linspace", lambda i, start, end, step, last: s.where(2 * i <= last, start + i * step, end - (last - i) * step), 5
)
_EYE = Formula("eye", s.eq, 2)


def _from_positions(
    place: tuple[Backend, Layout], formula: Formula, dtype: dtypes.dtype, *values: dtypes.Scalar
) -> Tensor:
    backend, shape = place[0], place[1].shape
    axes = [positions(backend, shape, shapes.replaced((0,) * len(shape), dim, 1)) for dim in range(len(shape))]
    return apply_as(formula, dtype, *place, *axes, *values)


@op(FUNCTION)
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
    place = _fresh("arange", (count,), options, dtypes.int64 if whole else dtypes.default())
    if place[1].dtype is dtypes.bool_ or place[1].dtype.is_complex:
        raise NotImplementedError(f"arange is not implemented for {place[1].dtype.name}")
    exact = all(float(each).is_integer() and abs(each) < 2**31 for each in (first, stop, gap))
    dtype = dtypes.int64 if exact or not place[1].dtype.is_floating_point else place[1].dtype._compute
    return finish(_from_positions(place, _RANGE, dtype, first, gap), options)


def _spanning(name: str, start: Operand, end: Operand, options: Options) -> dtypes.dtype:
    """The default dtype of the numbers between two ends."""
    if not any(result_type(each).is_complex for each in (start, end)):
        return dtypes.default()
    if options.get("dtype") and not dtypes.checked(options["dtype"]).is_complex:
        raise RuntimeError(f"{name}(): complex ends need a complex dtype, got {options['dtype']}")
    return dtypes.OF_SCALAR[complex]


@op(FUNCTION)
def linspace(start: Operand, end: Operand, steps: int, **options: Unpack[Options]) -> Tensor:
    """Return `steps` evenly spaced numbers from `start` to `end`, both included."""
    first, last = number("linspace", start), number("linspace", end)
    place = _fresh("linspace", (steps,), options, _spanning("linspace", first, last, options))
    dtype = dtypes.promote_types(place[1].dtype, dtypes.float32)
    tensor = _from_positions(place, _LINSPACE, dtype, first, last, (last - first) / max(steps - 1, 1), steps - 1)
    return finish(tensor, options)


@op(FUNCTION)
def logspace(start: Operand, end: Operand, steps: int, base: float = 10.0, **options: Unpack[Options]) -> Tensor:
    """Return `base` to the power of each number in `linspace(start, end, steps)`."""
    backend, dtype = resolve("logspace", options, _spanning("logspace", start, end, options))
    exponents = linspace(start, end, steps, dtype=dtypes.promote_types(dtype, dtypes.float32), device=backend.device)
    return finish((base**exponents).to(dtype), options)


@op(FUNCTION)
def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """Return an `n` by `m` matrix with ones on its diagonal."""
    place = _fresh("eye", (n, n if m is None else m), options, dtypes.default())
    return finish(_from_positions(place, _EYE, dtypes.int32), options)
