"""The named ops that read or write by index along one dimension, and `nonzero`, which finds indices."""

from __future__ import annotations

from typing import Any, Literal, overload

from gradpy.core import dtypes, shapes
from gradpy.core.shapes import wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, backend_of, op
from gradpy.ops.elementwise import Operand, apply, positions
from gradpy.ops.lookup import Selection, put_, take

__all__ = ["gather", "index_select", "nonzero", "scatter", "scatter_add"]


def check_index(name: str, index: Tensor) -> None:
    if index.dtype not in (dtypes.int64, dtypes.int32) and index.numel():
        raise RuntimeError(f"{name}(): expected dtype int32 or int64 for index, got {index.dtype}")


def _ranked(x: Tensor) -> Tensor:
    return x if x.ndim else x.unsqueeze(0)


def _aligned(name: str, input: Tensor, dim: int, index: Tensor) -> Selection:
    """Each element of `index` picks the element of `input` at its own position, except along `dim`."""
    check_index(name, index)
    dim = wrap_dim(dim, input.ndim)
    if not index.numel():
        return Selection(name, tuple(index.shape), (None,) * index.ndim, (dim,))
    if index.ndim != input.ndim or any(d != dim and n > input.shape[d] for d, n in enumerate(index.shape)):
        raise RuntimeError(
            f"{name}(): index of shape {list(index.shape)} must have the rank of input of shape {list(input.shape)}, "
            f"and be no larger except in dimension {dim}"
        )
    return Selection(name, tuple(index.shape), tuple(None if d == dim else d for d in range(input.ndim)), (dim,))


@op
def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Pick along `dim`: with `dim=1`, `result[i][j] = input[i][index[i][j]]`."""
    source, picks = _ranked(input), _ranked(index)
    result = take(source, _aligned("gather", source, dim, picks), picks)
    return result if index.ndim else standalone(result.squeeze(0))


def _scatter_(name: str, input: Tensor, dim: int, index: Tensor, src: Operand, accumulate: bool) -> Tensor:
    target, index = _ranked(input), _ranked(index)
    selection = _aligned(name, target, dim, index)
    if not isinstance(src, Tensor):
        values = input.new_full((), src)
    elif src.dtype is not input.dtype:
        raise RuntimeError(f"{name}(): expected input of {input.dtype} and src of {src.dtype} to have one dtype")
    elif not index.numel():
        values = src.flatten()[:0].reshape(index.shape)
    elif _ranked(src).ndim != index.ndim or any(n > m for n, m in zip(index.shape, _ranked(src).shape)):
        raise RuntimeError(f"{name}(): index of shape {list(index.shape)} does not fit src of shape {list(src.shape)}")
    else:
        values = _ranked(src)[tuple(map(slice, index.shape))]
    put_(target, selection, [index], values, accumulate)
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
    if reduce not in (None, "add"):
        error = NotImplementedError if reduce == "multiply" else RuntimeError
        raise error(f"scatter(): reduce must be None or 'add', got {reduce!r}")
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
    """The reverse of `gather`: with `dim=1`, `result[i][index[i][j]] = src[i][j]`, or `+=` if `reduce="add"`."""
    return scatter_(input.clone(), dim, index, src, value=value, reduce=reduce)


@op
def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """In-place `scatter_add`."""
    return _scatter_("scatter_add", input, dim, index, src, accumulate=True)


@op
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Like `scatter`, but adds to the elements instead of replacing them."""
    return scatter_add_(input.clone(), dim, index, src)


def slices(name: str, input: Tensor, dim: int, index: Tensor) -> tuple[Selection, Tensor]:
    """The selection of whole slices of a dimension by a vector of indices, and the vector shaped for it."""
    check_index(name, index)
    if index.ndim > 1:
        raise IndexError(f"{name}(): index must be a vector, got shape {list(index.shape)}")
    shape = shapes.replaced(input._array.layout.shape, dim, index.numel())
    follows = tuple(None if d == dim else d for d in range(len(shape)))
    return Selection(name, shape, follows, (dim,)), index.reshape(index.numel(), *[1] * (len(shape) - dim - 1))


@op
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Return the slices of a dimension that a vector of indices lists."""
    source = _ranked(input)
    result = take(source, *slices("index_select", source, wrap_dim(dim, input.ndim), index))
    return result if input.ndim else standalone(result.reshape(()))


_SLOT = Formula("nonzero", lambda found, count, spare: s.where(found, count - 1, spare), 3)
_COORDINATE = Formula("nonzero", lambda flat, stride, size: s.fmod(s.trunc_divide(flat, stride), size), 3)


@overload
def nonzero(input: Tensor, *, as_tuple: Literal[False] = False) -> Tensor: ...
@overload
def nonzero(input: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
@op
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """Return the index of each nonzero element as a row, or with `as_tuple` one vector for each dimension.

    The result's size depends on the values, so this waits for them.
    """
    if input.is_meta:
        raise NotImplementedError("nonzero: the size of the result depends on values, and a meta tensor has none")
    found = input.detach().bool().reshape(-1)
    counts = found.cumsum(0)
    count, total = int(counts[-1]) if len(found) else 0, len(found)
    flat = counts.new_empty(count + 1)  # the zeros all land in a spare slot at the end
    scatter_(flat, 0, apply(_SLOT, found, counts, count), positions(backend_of(input), (total,), (1,)) + 0)
    shape = input.shape or ((1,) if as_tuple else ())
    result = counts.new_empty(count, len(shape))
    for dim, size in enumerate(shape):
        result[:, dim] = apply(_COORDINATE, flat[:count], max(shapes.Size(shape[dim + 1 :]).numel(), 1), max(size, 1))
    return result.unbind(1) if as_tuple else result


class Methods:
    gather, index_select, nonzero = gather, index_select, nonzero
    scatter, scatter_ = scatter, scatter_
    scatter_add, scatter_add_ = scatter_add, scatter_add_
