"""The named ops that write by index or by mask."""

from __future__ import annotations

import math

from gradpy.core import dtypes, shapes
from gradpy.core.errors import RankError
from gradpy.core.shapes import Shape, wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops import lookup, placement
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, backend_of, number, op
from gradpy.ops.checks import refuse
from gradpy.ops.elementwise import Operand, apply, as_element
from gradpy.ops.indexing import aligned, check_mask, flat_places, packed, ranked, slices
from gradpy.ops.joining import cat
from gradpy.ops.record import RESULT, record, tracked
from gradpy.ops.subscript import index_put, index_put_

__all__ = [
    "index_add", "index_copy", "index_fill", "index_put", "index_put_", "index_reduce", "masked_scatter", "put",
    "scatter", "scatter_add", "scatter_reduce",
]  # fmt: skip


def _check_dtype(name: str, input: Tensor, source: Tensor) -> None:
    if source.dtype is not input.dtype:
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
    lookup.put_(target, aligned(name, target, dim, index), [index], _values(name, input, index, src), accumulate)
    return input


@op
def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Operand | None = None,
    reduce: str | None = None,
) -> Tensor:
    """In-place `scatter`."""
    source = value if src is None else src
    if source is None or (src is not None and value is not None):
        raise TypeError("scatter() takes either src or value")
    if reduce not in (None, "add", "multiply"):
        raise RuntimeError(f"scatter(): reduce must be None, 'add' or 'multiply', got {reduce!r}")
    if reduce == "multiply":
        factors = source if isinstance(source, Tensor) else input.new_full(index.shape, source)
        return scatter_reduce_(input, dim, index, factors, "prod")
    return _scatter_("scatter", input, dim, index, source, accumulate=reduce == "add")


@op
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
    return scatter_(input.clone(), dim, index, src, value=value, reduce=reduce)


@op
def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """In-place `scatter_add`."""
    return _scatter_("scatter_add", input, dim, index, src, accumulate=True)


@op
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Like `scatter`, but adds to the elements instead of replacing them."""
    return scatter_add_(input.clone(), dim, index, src)


_COMBINE = {
    "prod": Formula("scatter_reduce", lambda both, a, b: s.where(both, a * b, a), 3),
    "amax": Formula("scatter_reduce", lambda both, a, b: s.where(both, s.maximum(a, b), a), 3),
    "amin": Formula("scatter_reduce", lambda both, a, b: s.where(both, s.minimum(a, b), a), 3),
}


def _combined(combine: Formula, input: Tensor, dim: int, index: Tensor, values: Tensor, include_self: bool) -> Tensor:
    """A scatter can only add. So this sorts equal indices into runs, folds each run into its last element in
    doubling steps, and adds that one alone to zeros."""
    index, order = index.sort(dim, stable=True)
    values, length = values.gather(dim, order), index.shape[dim]
    for step in (2**i for i in range((length - 1).bit_length())):
        same = index.narrow(dim, step, length - step) == index.narrow(dim, 0, length - step)
        folded = apply(combine, same, values.narrow(dim, step, length - step), values.narrow(dim, 0, length - step))
        values = cat([values.narrow(dim, 0, step), folded], dim)
    unfinished = index.new_zeros(index.shape, dtype=dtypes.bool_)
    unfinished.narrow(dim, 0, length - 1).copy_(index.narrow(dim, 0, length - 1) == index.narrow(dim, 1, length - 1))
    totals = scatter_add_(input.new_zeros(input.shape), dim, index, values.masked_fill(unfinished, 0))
    reached = scatter_(input.new_zeros(input.shape, dtype=dtypes.bool_), dim, index, True)
    return apply(combine, reached, input, totals) if include_self else totals.where(reached, input)


def _shares(grad: Tensor, dim: int, index: Tensor, input: Tensor, values: Tensor, result: Tensor) -> tuple[Tensor, ...]:
    """Each element's gradient divided among those that tie for it, and which of `input` and `values` do."""
    kept, won = input == result, values == result.gather(dim, index)
    return grad / scatter_add_(kept.to(grad.dtype), dim, index, won.to(grad.dtype)), kept, won


def _input_share(grad: Tensor, include_self: bool, dim: int, index: Tensor, *saved: Tensor) -> Tensor:
    share, kept, _ = _shares(grad, dim, index, *saved)
    return share * kept if include_self else scatter_(share * kept, dim, index, 0)


def _values_share(grad: Tensor, dim: int, index: Tensor, *saved: Tensor) -> Tensor:
    share, _, won = _shares(grad, dim, index, *saved)
    return share.gather(dim, index) * won


@op
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """Like `scatter`, but each element becomes the "sum", "prod", "mean", "amax" or "amin" of the values sent to
    it, with its own among them if `include_self`."""
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if reduce not in ("sum", "mean", *_COMBINE):
        raise RuntimeError(f"scatter_reduce(): reduce must be sum, prod, mean, amax or amin, got {reduce!r}")
    if not input.ndim:
        return standalone(scatter_reduce(ranked(input), dim, index, src, reduce, include_self=include_self).squeeze(0))
    index = placement.move(ranked(index), backend_of(input))
    (dim,) = aligned("scatter_reduce", input, dim, index).indexed
    values = placement.move(_values("scatter_reduce", input, index, src), backend_of(input))
    if reduce in ("sum", "mean") or not index.numel():
        total = scatter_add_(input.clone() if include_self else scatter(input, dim, index, 0), dim, index, values)
        if reduce != "mean":
            return total
        counts = scatter_(input.new_full(input.shape, include_self), dim, index, 1, reduce="add").clamp_min_(1)
        return total.div(counts, rounding_mode=None if input.is_floating_point() else "floor")
    if reduce == "prod":
        return _combined(_COMBINE[reduce], input, dim, index, values, include_self)
    result = _combined(_COMBINE[reduce], input.detach(), dim, index, values.detach(), include_self)
    saved = dim, index, input, values, RESULT
    return record(
        "scatter_reduce", result, (input, _input_share, include_self, *saved), (values, _values_share, *saved)
    )


def _old(input: Tensor, source: Tensor) -> Tensor:
    """The values of `input` for an op that may save them, and whose result is about to overwrite them."""
    return input.clone() if tracked(input, source) else input


@op
def scatter_reduce_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """In-place `scatter_reduce`."""
    return input.copy_(scatter_reduce(_old(input, src), dim, index, src, reduce, include_self=include_self))


def _check_slices(name: str, input: Tensor, source: Tensor, shape: Shape) -> None:
    _check_dtype(name, input, source)
    if ranked(source).shape != shape or source.ndim != input.ndim:
        raise RankError(f"{name}(): expected a source of shape {list(shape)}, got {list(source.shape)}")


@op
def index_add_(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    """In-place `index_add`."""
    selection, picks = slices("index_add", ranked(input), dim, index)
    _check_slices("index_add", input, source, selection.shape)
    factor = as_element(number("index_add", alpha), input.dtype)
    lookup.put_(ranked(input), selection, [picks], source if factor == 1 else source * factor, accumulate=True)
    return input


@op
def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    """Add `alpha` times each slice of `source` to the slice of `dim` that a vector of indices names for it."""
    return index_add_(input.clone(), dim, index, source, alpha=alpha)


@op
def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """In-place `index_copy`."""
    selection, picks = slices("index_copy", ranked(input), dim, index)
    if source.ndim and input.ndim and (source.ndim != input.ndim or source.shape[dim] != index.numel()):
        raise RankError(
            f"index_copy(): expected a source with {input.ndim} dimensions and {index.numel()} slices along "
            f"dimension {dim}, got shape {list(source.shape)}"
        )
    _check_slices("index_copy", ranked(input), ranked(source), selection.shape)
    lookup.put_(ranked(input), selection, [picks], source, accumulate=False)
    return input


@op
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Replace the slices of `dim` that a vector of indices lists with those of `source`."""
    return index_copy_(input.clone(), dim, index, source)


@op
def index_fill_(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """In-place `index_fill`."""
    target, dim = ranked(input), wrap_dim(dim, input.ndim)
    if index.ndim > 1:
        raise RuntimeError(f"index_fill(): index must be a vector, got shape {list(index.shape)}")
    if index.dtype not in (dtypes.int64, dtypes.int32) and index.numel():
        raise IndexError(f"index_fill(): expected dtype int32 or int64 for index, got {index.dtype}")
    # Through a mask, so that a slice that is listed twice gives `value` its gradient once.
    chosen = input.new_zeros(target.shape[dim], dtype=dtypes.bool_)
    selection, picks = slices("index_fill", chosen, 0, index)
    lookup.put_(chosen, selection._replace(wrap=True), [picks], chosen.new_ones(()), accumulate=False)
    target.masked_fill_(chosen.view(len(chosen), *[1] * (target.ndim - 1 - dim)), value)
    return input


@op
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """Fill the slices of `dim` that a vector of indices lists with `value`."""
    return index_fill_(input.clone(), dim, index, value)


@op
def index_reduce(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """Like `index_add`, but takes the "prod", "mean", "amax" or "amin", as `scatter_reduce` does."""
    if reduce not in ("mean", *_COMBINE):
        raise RuntimeError(f"index_reduce(): reduce must be prod, mean, amax or amin, got {reduce!r}")
    selection, picks = slices("index_reduce", ranked(input), dim, index)
    _check_slices("index_reduce", input, source, selection.shape)
    return scatter_reduce(input, dim, picks.expand(selection.shape), source, reduce, include_self=include_self)


@op
def index_reduce_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """In-place `index_reduce`."""
    return input.copy_(index_reduce(_old(input, source), dim, index, source, reduce, include_self=include_self))


@op
def put_(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """In-place `put`."""
    _check_dtype("put_", input, source)
    if source.numel() != index.numel():
        raise IndexError(f"put_(): got {index.numel()} indices for {source.numel()} elements")
    whole = input.contiguous()
    lookup.put_(whole.view(-1), flat_places("put_", index), [index], source.reshape(index.shape), accumulate)
    return input if whole is input else input.copy_(whole)


@op
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """The reverse of `take`: a copy with the elements of `source` written, or added, at row-major positions."""
    return put_(input.clone(), index, source, accumulate)


_RANK = Formula("masked_scatter", lambda mask, count: s.where(mask, count - 1, 0), 2)


def _spread(source: Tensor, mask: Tensor) -> Tensor:
    """The elements of `source`, in order, at the true places of `mask`. The other places are arbitrary."""
    if not source.numel():
        refuse(mask, "masked_scatter: source has fewer elements than the mask has true ones")
        values = source.new_empty(mask.shape)
    else:
        ranks = apply(_RANK, mask, mask.reshape(-1).cumsum(0).view(mask.shape))
        values = source.detach().reshape(-1).index_select(0, ranks.reshape(-1)).view(mask.shape).detach()
    return record("masked_scatter", standalone(values), (source, _unspread, mask, source._array.layout.shape))


def _unspread(grad: Tensor, mask: Tensor, shape: Shape) -> Tensor:
    found = mask.reshape(-1)
    return packed(grad.reshape(-1), found, found.cumsum(0), math.prod(shape)).view(shape)


@op
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Return `input` with the elements of `source`, in order, wherever `mask` is true."""
    _check_dtype("masked_scatter", input, source)
    check_mask("masked_scatter", mask)
    mask, source = (placement.move(each, backend_of(input)) for each in (mask, source))
    mask = mask.expand(shapes.broadcast("masked_scatter", input.shape, mask.shape))
    return _spread(source, mask).where(mask, input)


@op
def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """In-place `masked_scatter`."""
    return input.copy_(masked_scatter(input, mask, source))


class Methods:
    scatter, scatter_, scatter_add, scatter_add_ = scatter, scatter_, scatter_add, scatter_add_
    scatter_reduce, scatter_reduce_ = scatter_reduce, scatter_reduce_
    index_add, index_add_, index_copy, index_copy_ = index_add, index_add_, index_copy, index_copy_
    index_fill, index_fill_, index_reduce, index_reduce_ = index_fill, index_fill_, index_reduce, index_reduce_
    index_put, index_put_, put, put_ = index_put, index_put_, put, put_
    masked_scatter, masked_scatter_ = masked_scatter, masked_scatter_
