"""The named ops that write by index or by mask."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone, tracked
from gradpy.backends.base import Refusal
from gradpy.core import dtypes, shapes
from gradpy.core.errors import RankError
from gradpy.core.shapes import Shape, wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import check_mask
from gradpy.ops.declare import by_copying_back, op, writing
from gradpy.ops.gradients import with_gradient_of
from gradpy.ops.indexing import aligned, flat_places, ranked, slices
from gradpy.ops.joining import cat
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.gather_scatter import Selection, extremes_at, gathered, scatter_into
from gradpy.primitives.pointwise import Operand, apply, apply_contiguous, as_element, number


def _check_dtype(name: str, input: Tensor, source: Tensor) -> None:
    if not dtypes.alike(source.dtype, input.dtype):
        raise RuntimeError(f"{name}(): expected input of {input.dtype} and source of {source.dtype} to have one dtype")


def _values(name: str, input: Tensor, index: Tensor, src: Operand) -> Tensor:
    """The part of `src` that `index` covers."""
    if not isinstance(src, Tensor):
        return input.new_full((), src)
    _check_dtype(name, input, src)
    if not index.numel():
        return src.flatten()[:0].reshape(index.shape)
    values = ranked(src)
    if values.ndim != index.ndim or any(n > m for n, m in zip(index.shape, values.shape)):
        raise RankError(f"{name}(): index of shape {list(index.shape)} does not fit src of shape {list(src.shape)}")
    return values if values.shape == index.shape else values[tuple(map(slice, index.shape))]


def _scatter_(name: str, input: Tensor, dim: int, index: Tensor, src: Operand, accumulate: bool) -> Tensor:
    target, index = ranked(input), ranked(index)
    scatter_into(target, aligned(name, target, dim, index), [index], _values(name, input, index, src), accumulate)
    return input


@writing(contiguous=True)
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Operand | None = None,
    reduce: str | None = None,
) -> Tensor:
    """The reverse of `gather`: with `dim=1`, `result[i][index[i][j]] = src[i][j]`. `reduce="add"` makes that
    `+=`, and `reduce="multiply"` `*=`."""
    source = value if src is None else src
    if source is None or (src is not None and value is not None):
        raise TypeError("scatter() takes either src or value")
    if reduce not in (None, "add", "multiply"):
        raise RuntimeError(f"scatter(): reduce must be None, 'add' or 'multiply', got {reduce!r}")
    if reduce == "multiply":
        factors = source if isinstance(source, Tensor) else input.new_full(index.shape, source)
        return input.scatter_reduce_(dim, index, factors, "prod")
    return _scatter_("scatter", input, dim, index, source, accumulate=reduce == "add")


@writing(contiguous=True)
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Like `scatter`, but adds to the elements instead of replacing them."""
    return _scatter_("scatter_add", input, dim, index, src, accumulate=True)


_PRODUCT = Formula("scatter_reduce", lambda both, a, b: s.where(both, a * b, a), 3)
_REDUCTIONS = ("prod", "mean", "amax", "amin")  # besides "sum"


def _products(input: Tensor, dim: int, index: Tensor, values: Tensor, include_self: bool) -> Tensor:
    """Made of ops, for their gradient. It sorts equal indices into runs, folds each run into its last element in
    doubling steps, and adds that one alone to zeros."""
    index, order = index.sort(dim, stable=True)
    values, length = values.gather(dim, order), index.shape[dim]
    for step in (2**i for i in range((length - 1).bit_length())):
        same = index.narrow(dim, step, length - step) == index.narrow(dim, 0, length - step)
        folded = apply(_PRODUCT, same, values.narrow(dim, step, length - step), values.narrow(dim, 0, length - step))
        values = cat([values.narrow(dim, 0, step), folded], dim)
    unfinished = index.new_zeros(index.shape, dtype=dtypes.bool_)
    unfinished.narrow(dim, 0, length - 1).copy_(index.narrow(dim, 0, length - 1) == index.narrow(dim, 1, length - 1))
    totals = input.new_zeros(input.shape).scatter_add_(dim, index, values.masked_fill(unfinished, 0))
    reached = input.new_zeros(input.shape, dtype=dtypes.bool_).scatter_(dim, index, True)
    return apply(_PRODUCT, reached, input, totals) if include_self else totals.where(reached, input)


def _extremes(largest: bool, input: Tensor, dim: int, index: Tensor, values: Tensor, include_self: bool) -> Tensor:
    if not include_self:
        input = input.scatter(dim, index, bounds_of(input.dtype)[not largest])
    return extremes_at("max" if largest else "min", input, aligned("scatter_reduce", input, dim, index), index, values)


def bounds_of(dtype: dtypes.dtype) -> tuple[dtypes.Scalar, dtypes.Scalar]:
    if dtype.is_floating_point:
        return -math.inf, math.inf
    if dtype is dtypes.bool_:
        return False, True
    least = -(256**dtype.itemsize // 2) if dtype.is_signed else 0
    return least, least + 256**dtype.itemsize - 1


def _tied_mean(input: Tensor, dim: int, index: Tensor, values: Tensor, best: Tensor, include_self: bool) -> Tensor:
    """The mean of the elements that tie for each result, so that they share its gradient. As in PyTorch, an element
    of `input` that is not included still counts in the divisor."""
    kept, won = input == best, values == best.gather(dim, index)
    counts = kept.to(input.dtype).scatter_add_(dim, index, won.to(input.dtype))
    own = input * kept
    return (own if include_self else own.scatter(dim, index, 0)).scatter_add(dim, index, values * won) / counts


@op(inplace=by_copying_back)
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """Like `scatter`, but each element becomes the "sum", "prod", "mean", "amax" or "amin" of the values sent to
    it, with its own among them if `include_self`."""
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if reduce not in ("sum", *_REDUCTIONS):
        raise RuntimeError(f"scatter_reduce(): reduce must be sum, prod, mean, amax or amin, got {reduce!r}")
    input = input.contiguous()
    if not input.ndim:
        return standalone(scatter_reduce(ranked(input), dim, index, src, reduce, include_self=include_self).squeeze(0))
    index = placement.move(ranked(index), backend_of(input))
    (dim,) = aligned("scatter_reduce", input, dim, index).indexed
    values = placement.move(_values("scatter_reduce", input, index, src), backend_of(input)).to(input.dtype)
    if reduce in ("sum", "mean") or not index.numel():
        total = (input.clone() if include_self else scatter(input, dim, index, 0)).scatter_add_(dim, index, values)
        if reduce != "mean":
            return total
        counted = input.dtype._compute  # a narrow type could not hold the counts
        counts = (
            input.new_full(input.shape, include_self, dtype=counted).scatter_(dim, index, 1, reduce="add").clamp_min_(1)
        )
        return total.div(counts, rounding_mode=None if input.dtype._inexact else "floor").to(input.dtype)
    if reduce == "prod":
        return _products(input, dim, index, values, include_self)
    result = _extremes(reduce == "amax", input.detach(), dim, index, values.detach(), include_self)
    if not tracked(input, values):
        return result
    return with_gradient_of(result, _tied_mean(input, dim, index, values, result, include_self))


def _check_slices(name: str, input: Tensor, source: Tensor, shape: Shape) -> None:
    _check_dtype(name, input, source)
    if ranked(source).shape != shape or source.ndim != input.ndim:
        raise RankError(f"{name}(): expected a source of shape {list(shape)}, got {list(source.shape)}")


@writing(contiguous=True)
def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    """Add `alpha` times each slice of `source` to the slice of `dim` that a vector of indices names for it."""
    selection, picks = slices("index_add", ranked(input), dim, index)
    _check_slices("index_add", input, source, selection.shape)
    factor = as_element(number("index_add", alpha), input.dtype)
    scatter_into(ranked(input), selection, [picks], source if factor == 1 else source * factor, accumulate=True)
    return input


@writing(contiguous=True)
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Replace the slices of `dim` that a vector of indices lists with those of `source`."""
    selection, picks = slices("index_copy", ranked(input), dim, index)
    if source.ndim and input.ndim and (source.ndim != input.ndim or source.shape[dim] != index.numel()):
        raise RankError(
            f"index_copy(): expected a source with {input.ndim} dimensions and {index.numel()} slices along "
            f"dimension {dim}, got shape {list(source.shape)}"
        )
    _check_slices("index_copy", ranked(input), ranked(source), selection.shape)
    scatter_into(ranked(input), selection, [picks], source, accumulate=False)
    return input


@writing()
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """Fill the slices of `dim` that a vector of indices lists with `value`."""
    target, dim = ranked(input), wrap_dim(dim, input.ndim)
    if index.ndim > 1:
        raise RuntimeError(f"index_fill(): index must be a vector, got shape {list(index.shape)}")
    if not dtypes.is_index(index.dtype) and index.numel():
        raise IndexError(f"index_fill(): expected dtype int32 or int64 for index, got {index.dtype}")
    # Through a mask, so that a slice that is listed twice gives `value` its gradient once.
    chosen = input.new_zeros(target.shape[dim], dtype=dtypes.bool_)
    selection, picks = slices("index_fill", chosen, 0, index)
    scatter_into(chosen, selection._replace(wrap=True), [picks], chosen.new_ones(()), accumulate=False)
    target.masked_fill_(chosen.view(len(chosen), *[1] * (target.ndim - 1 - dim)), value)
    return input


@op(inplace=by_copying_back)
def index_reduce(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """Like `index_add`, but takes the "prod", "mean", "amax" or "amin", as `scatter_reduce` does."""
    if reduce not in _REDUCTIONS:
        raise RuntimeError(f"index_reduce(): reduce must be prod, mean, amax or amin, got {reduce!r}")
    selection, picks = slices("index_reduce", ranked(input), dim, index)
    _check_slices("index_reduce", input, source, selection.shape)
    return scatter_reduce(input, dim, picks.expand(selection.shape), source, reduce, include_self=include_self)


@writing()
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """The reverse of `take`: a copy with the elements of `source` written, or added, at row-major positions."""
    _check_dtype("put_", input, source)
    if source.numel() != index.numel():
        raise IndexError(f"put_(): got {index.numel()} indices for {source.numel()} elements")
    whole = input.contiguous()
    scatter_into(whole.view(-1), flat_places("put_", index), [index], source.reshape(index.shape), accumulate)
    return input if whole is input else input.copy_(whole)


_RANK = Formula("masked_scatter", lambda mask, count: s.where(mask, count, 0), 2)
_TOO_FEW = Refusal("masked_scatter: source has fewer elements than the mask has true ones")


@op(inplace=by_copying_back)
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Return `input` with the elements of `source`, in order, wherever `mask` is true."""
    _check_dtype("masked_scatter", input, source)
    check_mask("masked_scatter", mask)
    mask, source = (placement.move(each, backend_of(input)) for each in (mask, source))
    mask = mask.expand(shapes.broadcast("masked_scatter", input.shape, mask.shape))
    # The other places all read a spare element in front, so no element of `source` is read twice.
    ranks = apply_contiguous(_RANK, mask, mask.reshape(-1).cumsum(0).view(mask.shape))
    places = Selection(_TOO_FEW, tuple(mask.shape), (None,) * mask.ndim, (0,), distinct=True)
    return (
        gathered(cat([source.new_zeros(1), source.reshape(-1)]).to(input.dtype), places, ranks)
        .where(mask, input)
        .contiguous()
    )
