"""Derivatives and integrals of sampled functions."""

from __future__ import annotations

import numbers
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, wrap_dims
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops.checks import real_dim
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.joining import cat
from gradpy.ops.precision import in_float32
from gradpy.primitives.pointwise import Operand, apply, number

_AREA = Formula("trapezoid", lambda heights, width: heights * width / 2, 2, "to_float")


def _along(vector: Tensor, input: Tensor, dim: int) -> Tensor:
    return vector.view(len(vector), *[1] * (input.ndim - 1 - dim))


def _areas(name: str, y: Tensor, x: Tensor | None, dx: float | None, dim: int) -> tuple[Tensor, int]:
    """The area under each interval, and their dimension, counted from the end."""
    dim = real_dim(name, y, dim)
    if x is not None and dx is not None:
        raise TypeError(f"{name}() takes either x or dx")
    if y.dtype is dtypes.bool_ or (x is not None and x.dtype is dtypes.bool_):
        raise RuntimeError(f"{name}: bool input is not supported")
    width: Operand = 1 if dx is None else number(name, dx)
    if x is not None:
        if x.ndim == 1 and len(x) != y.shape[dim]:
            raise RuntimeError(f"{name}: x has {len(x)} points for {y.shape[dim]} samples")
        width = _along(x.diff(), y, dim) if x.ndim == 1 else x[(None,) * (y.ndim - x.ndim)].diff(dim=dim - y.ndim)
    before = (slice(None),) * dim
    return apply(_AREA, y[(*before, slice(-1))] + y[(*before, slice(1, None))], width), dim - y.ndim


@op(FUNCTION, aliases=("trapz",))
@in_float32
def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """Integrate along `dim` by the trapezoid rule. The samples lie at `x`, or else `dx` apart, by default 1."""
    areas, dim = _areas("trapezoid", y, x, dx, dim)
    return areas.sum(dim)


@op(FUNCTION)
@in_float32
def cumulative_trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """Like `trapezoid`, but returns the integral up to each sample after the first."""
    areas, dim = _areas("cumulative_trapezoid", y, x, dx, dim)
    return areas.cumsum(dim)


def _parabola(a: Expr, b: Expr, c: Expr, first: Expr, second: Expr, at: Expr) -> Expr:
    """The slope of the parabola through three samples with these gaps, at a distance `at` from the first."""
    left, right = (b - a) / first, (c - b) / second
    return left + (right - left) * (2 * at - first) / (first + second)


_PARABOLA = Formula("gradient", _parabola, 6, "to_float")
_CHORD = Formula("gradient", lambda a, b, gap: (b - a) / gap, 3, "to_float")


def _slopes(input: Tensor, spacing: Operand, dim: int, edge_order: int) -> Tensor:
    length = input.shape[dim]
    if length <= edge_order:
        raise RuntimeError(f"gradient: edge_order={edge_order} needs more than {length} samples along dimension {dim}")
    if isinstance(spacing, Tensor) and spacing.ndim:
        if spacing.shape != (length,):
            raise RuntimeError(f"gradient: expected a vector of {length} coordinates, got shape {list(spacing.shape)}")
        spacing = _along(spacing.diff(), input, dim)

    def samples(start: int, count: int) -> Tensor:
        return input.narrow(dim, start, count)

    def gaps(start: int, count: int) -> Operand:
        return spacing.narrow(0, start, count) if isinstance(spacing, Tensor) and spacing.ndim else spacing

    def parabolas(start: int, count: int, point: int) -> Tensor:
        widths = gaps(start, count), gaps(start + 1, count)
        return apply(_PARABOLA, *(samples(start + i, count) for i in range(3)), *widths, sum(widths[:point]))

    if edge_order == 1:
        first, last = (apply(_CHORD, samples(i, 1), samples(i + 1, 1), gaps(i, 1)) for i in (0, length - 2))
    else:
        first, last = parabolas(0, 1, 0), parabolas(length - 3, 1, 2)
    return cat([first, parabolas(0, length - 2, 1), last], dim)


@op(FUNCTION)
@in_float32
def gradient(
    input: Tensor, *, spacing: float | Sequence[Operand] | None = None, dim: Dims | None = None, edge_order: int = 1
) -> tuple[Tensor, ...]:
    """Estimate the derivative along each of `dim`, or along all, by differences. `spacing` is the distance between
    samples, or for each dimension a distance or the coordinates. At the ends, the accuracy is of `edge_order`."""
    if edge_order not in (1, 2):
        raise RuntimeError(f"gradient: edge_order must be 1 or 2, got {edge_order}")
    if input.dtype in (dtypes.uint8, dtypes.bool_):
        raise RuntimeError(f"gradient does not support {input.dtype}, which has no negative differences")
    dims = range(input.ndim) if dim is None else [real_dim("gradient", input, d) for d in wrap_dims(dim, input.ndim)]
    if spacing is None or isinstance(spacing, (numbers.Real, Tensor)):
        spacing = [1 if spacing is None else number("gradient", spacing)] * len(dims)
    if not isinstance(spacing, Sequence) or len(spacing) != len(dims):
        raise RuntimeError(f"gradient: expected one spacing, or one for each of {len(dims)} dimensions")
    return tuple(_slopes(input, each, d, edge_order) for each, d in zip(spacing, dims))
