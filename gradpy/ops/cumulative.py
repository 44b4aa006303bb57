"""Running totals, running extremes and differences along a dimension."""

from __future__ import annotations

from collections.abc import Callable

from gradpy._tensor import Tensor
from gradpy.core import dtypes, formats
from gradpy.core.shapes import wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.checks import require_float
from gradpy.ops.comparison import maximum, minimum
from gradpy.ops.declare import by_copying_back, op
from gradpy.ops.joining import cat
from gradpy.ops.precision import in_float32
from gradpy.ops.reduction import ValuesAndIndices, accumulated
from gradpy.primitives.extreme import WINS
from gradpy.primitives.memory import places_along
from gradpy.primitives.pointwise import apply
from gradpy.primitives.scan import scanned


def _in_own_dtype(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def inplace(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
        if dtype not in (None, input.dtype):
            raise RuntimeError(f"{function.__name__}_: an in-place op cannot change {input.dtype} to {dtype}")
        if input.dtype is dtypes.bool_:
            raise NotImplementedError(f"{function.__name__}_: a bool tensor cannot hold running totals")
        return by_copying_back(function)(input, dim)

    return inplace


@op(inplace=_in_own_dtype)
def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running sum along a dimension."""
    input, dtype = accumulated(input, dtype)
    return scanned("sum", input, wrap_dim(dim, input.ndim), dtype)


@op(inplace=_in_own_dtype)
def cumprod(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running product along a dimension."""
    input, dtype = accumulated(input, dtype)
    return scanned("prod", input, wrap_dim(dim, input.ndim), dtype)


def _share(g: Expr, own: Expr, other: Expr) -> Expr:
    return g * s.sigmoid(s.where(s.eq(own, other) & s.isinf(own), 0, own - other))


@with_grad(lambda g, out, a, b: (_share(g, a, b), _share(g, b, a)))
def _log_sum(a: Expr, b: Expr) -> Expr:
    """Unlike `logaddexp`, it has a gradient for two terms of minus infinity, which masks often make."""
    return s.maximum(a, b) + s.log1p(s.exp(s.where(s.eq(a, b), 0, -s.abs(a - b))))


_LOG_SUM = Formula("logcumsumexp", _log_sum, 2)


@op
@in_float32
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    """Return `log(cumsum(exp(input)))` along a dimension, without overflow."""
    require_float("logcumsumexp", input)
    dim, span = wrap_dim(dim, input.ndim), 1
    length = input.shape[dim] if input.ndim else 1
    if length <= 1:
        return input.clone(memory_format=formats.contiguous_format)
    while span < length:  # each pass looks back twice as far
        done, rest = input.split([span, length - span], dim)
        input, span = cat([done, apply(_LOG_SUM, rest, input.narrow(dim, 0, length - span))], dim), 2 * span
    return input


def _running_(pick: Callable[[Tensor, Tensor], Tensor], values: Tensor, dim: int) -> Tensor:
    """Overwrite each element with the best so far along `dim`, looking back twice as far in each pass."""
    line, span = values.movedim(dim, 0), 1
    while values.ndim and span < len(line):
        line[span:] = pick(line[span:], line[:-span])
        span *= 2
    return values


def _cumulative(pick: Callable[[Tensor, Tensor], Tensor], input: Tensor, dim: int) -> ValuesAndIndices:
    dim, values = wrap_dim(dim, input.ndim), input.detach().contiguous()
    leads = apply(WINS, values, _running_(pick, values.clone(), dim))
    indices = _running_(maximum, leads * places_along(input, input.shape, dim), dim)
    return ValuesAndIndices(input.gather(dim, indices), indices)


@op
def cummax(input: Tensor, dim: int) -> ValuesAndIndices:
    """Return the largest element so far along `dim`, and the last index at which it was seen."""
    return _cumulative(maximum, input, dim)


@op
def cummin(input: Tensor, dim: int) -> ValuesAndIndices:
    """Return the smallest element so far along `dim`, and the last index at which it was seen."""
    return _cumulative(minimum, input, dim)


@op
def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """Return the differences between neighbours along `dim`, taken `n` times, after joining on the given ends."""
    if not input.ndim or n < 0:
        raise RuntimeError(f"diff needs a dimension and n >= 0, got shape {list(input.shape)} and n={n}")
    dim = wrap_dim(dim, input.ndim)
    if n == 0:
        return input.clone()
    if prepend is not None or append is not None:
        input = cat([each for each in (prepend, input, append) if each is not None], dim)
    for _ in range(min(n, input.shape[dim])):
        later, earlier = (input.narrow(dim, start, input.shape[dim] - 1) for start in (1, 0))
        input = later != earlier if input.dtype is dtypes.bool_ else later - earlier
    return input
