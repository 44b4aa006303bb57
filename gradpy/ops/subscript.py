"""Square brackets: reading and assigning by integers, slices, None, ellipsis, masks and index tensors."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout
from gradpy.ops.checks import wrap_index
from gradpy.ops.conversion import assign
from gradpy.ops.declare import BOTH, METHOD, op, writing
from gradpy.ops.from_data import parse, tensor
from gradpy.primitives.batching import is_batched
from gradpy.primitives.gather_scatter import Selection, gathered, scatter_into
from gradpy.primitives.pointwise import number
from gradpy.primitives.view import Steps, sliced, view_by

_MASKS = (dtypes.bool_, dtypes.uint8)


class _Parsed(NamedTuple):
    view: Tensor  # after the integers, slices and new dimensions
    indices: list[tuple[int, Tensor]]  # the masks and index tensors, each with its first dimension in the view


def _item(x: Tensor, item: Any) -> Any:
    """One entry of a subscript as None, an ellipsis, a slice, an int, a bool or a tensor with dimensions."""
    if item is None or item is Ellipsis or type(item) in (slice, int, bool):
        return item
    if isinstance(item, (list, tuple, range, np.ndarray)):
        values = item if isinstance(item, np.ndarray) else parse(item)[0]
        whole = values.dtype.kind in "iu" and values.dtype != np.uint8
        if values.dtype.kind == "f" and values.size:
            raise IndexError("indices must be integers or booleans, not floats")
        item = tensor(values, dtype=dtypes.int64 if whole or values.dtype.kind == "f" else None, device=x.device)
    if isinstance(item, Tensor):
        if item.dtype._inexact:
            raise IndexError("tensors used as indices must be long, int, byte or bool tensors")
        if item.ndim or item.is_meta or is_batched(item):
            return item
        return bool(item) if item.dtype in _MASKS else int(item)
    if isinstance(item, np.bool_):
        return bool(item)
    if not hasattr(item, "__index__"):
        raise IndexError(
            f"an index is an integer, slice, ellipsis, None, list, array or tensor, not {type(item).__name__}"
        )
    return operator.index(item)


def _width(item: Any) -> int:
    """How many dimensions an entry uses up."""
    if isinstance(item, Tensor):
        return item.ndim if item.dtype in _MASKS else 1
    return type(item) in (int, slice)


def _parse(x: Tensor, key: Any) -> _Parsed:
    if isinstance(key, list) and len(key) < 32 and any(_nested(each) for each in key):
        key = tuple(key)  # PyTorch reads a short list of sequences as one index for each dimension
    return _locate(x, [_item(x, each) for each in key] if isinstance(key, tuple) else [_item(x, key)])


def _locate(x: Tensor, items: list[Any]) -> _Parsed:
    shape = x._array.layout.shape
    spare = len(shape) - sum(map(_width, items))
    if spare < 0:
        raise IndexError(f"too many indices for tensor of dimension {len(shape)}")
    steps = Steps()
    indices = []
    old = new = 0  # the next dimension of `x` and of the view
    for item in items:
        if type(item) is int:
            steps.append((Layout.select, new, wrap_index(item, shape[old], old)))
            old += 1
        elif type(item) is slice:
            if item.step is not None and item.step <= 0:
                raise ValueError("step must be greater than zero")
            steps.append((sliced, new, range(shape[old])[item], item))
            old, new = old + 1, new + 1
        elif item is Ellipsis:
            old, new, spare = old + spare, new + spare, 0
        elif item is None or type(item) is bool:
            steps.append((Layout.unsqueeze, new))
            if item is not None:
                indices.append((new, x.new_zeros(int(item), dtype=dtypes.int64)))
            new += 1
        else:
            width = _width(item)
            if item.dtype in _MASKS and item.shape != shape[old : old + width]:
                raise IndexError(
                    f"The shape of the mask {list(item.shape)} does not match the shape of the indexed tensor "
                    f"{list(shape)} at dimension {old}"
                )
            indices.append((new, item))
            old, new = old + width, new + width
    return _Parsed(view_by("slice", x, steps) if steps or not indices else x, indices)


def _nested(item: Any) -> bool:
    return item is None or item is Ellipsis or isinstance(item, (slice, Sequence, Tensor, np.ndarray))


def _selection(view: Tensor, given: list[tuple[int, Tensor]]) -> tuple[Selection, list[Tensor]]:
    by_dim: dict[int, Tensor] = {}
    for dim, index in given:
        columns = index.nonzero(as_tuple=True) if index.dtype in _MASKS else (index,)
        by_dim.update(enumerate(columns, dim))
    try:
        picked = shapes.broadcast("index", *(each.shape for each in by_dim.values()))
    except RuntimeError:
        listed = ", ".join(str(list(each.shape)) for each in by_dim.values())
        raise IndexError(
            f"shape mismatch: indexing tensors could not be broadcast together with shapes {listed}"
        ) from None
    dims, shape = tuple(by_dim), view._array.layout.shape
    rest = [dim for dim in range(len(shape)) if dim not in by_dim]
    # Indices that are apart go to the front. A 0-dim one that could not be read counts as the integer that it holds.
    places = {sum(other < dim for other in rest) for dim, index in by_dim.items() if index.ndim}
    at = places.pop() if len(places) == 1 else 0
    before, after = rest[:at], rest[at:]
    result = (*(shape[dim] for dim in before), *picked, *(shape[dim] for dim in after))
    follows, distinct = (*before, *[None] * len(picked), *after), all(each.dtype in _MASKS for _, each in given)
    selection = Selection("index", result, follows, dims, wrap=True, distinct=distinct)
    return selection, [each.reshape(*each.shape, *[1] * len(after)) if after else each for each in by_dim.values()]


@op(METHOD)
def __getitem__(x: Tensor, key: Any) -> Tensor:
    """Integers and slices give a view. Masks and index tensors give a copy."""
    view, given = _parse(x, key)
    if not given:
        return view
    selection, indices = _selection(view, given)
    return gathered(view, selection, *indices)


@op(METHOD)
def __setitem__(x: Tensor, key: Any, value: Any) -> None:
    """Write a tensor or a number to the elements that the subscript picks."""
    view, given = _parse(x, key)
    if isinstance(value, np.ndarray):
        value = tensor(value, dtype=x.dtype, device=x.device)
    elif not isinstance(value, Tensor):
        value = number("__setitem__", value)
    if given:
        _write(view, given, value, accumulate=False)
    else:
        assign("copy_", view, _trimmed(value, view.ndim))


@op(METHOD)
def __delitem__(x: Tensor, key: Any) -> None:
    raise TypeError("Tensor does not support deleting items")


def _write(view: Tensor, given: list[tuple[int, Tensor]], value: Any, accumulate: bool) -> None:
    (dim, mask), *others = given
    if not others and not accumulate and mask.dtype is dtypes.bool_ and not (isinstance(value, Tensor) and value.ndim):
        view.masked_fill_(mask.reshape(*mask.shape, *[1] * (view.ndim - dim - mask.ndim)), value)  # needs no count
        return
    selection, indices = _selection(view, given)
    values = _trimmed(value, len(selection.shape)) if isinstance(value, Tensor) else view.new_full((), value)
    if not dtypes.alike(values.dtype, view.dtype) and (values.ndim or values.device == view.device):
        # A lone cpu one counts as a number.
        raise RuntimeError(
            f"Index put requires matching dtypes, got {view.dtype} for the destination, {values.dtype} for the source"
        )
    if not shapes.expands_to(values.shape, selection.shape):
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast to indexing result "
            f"of shape {list(selection.shape)}"
        )
    scatter_into(view, selection._replace(op="index_put"), indices, values.to(view.dtype), accumulate)


def _trimmed(value: Any, rank: int) -> Any:
    """An assigned tensor may have extra dimensions of size 1 in front."""
    while isinstance(value, Tensor) and value.ndim > rank and value.shape[0] == 1:
        value = value.squeeze(0)
    return value


@writing(inplace=BOTH)
def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    """Return a copy after `copy[indices] = values`. `accumulate` adds instead, once for each repeat of an index."""
    if not isinstance(indices, (tuple, list)) or not all(isinstance(each, Tensor) for each in (*indices, values)):
        raise TypeError("index_put(): expected a tuple of Tensors as indices, and a Tensor of values")
    if not indices:
        raise RuntimeError("index_put(): expected at least one index")
    # Unlike in brackets, a 0-dim integer is not read: the result is no view that would depend on it.
    items = [each if dtypes.is_index(each.dtype) else _item(input, each) for each in indices]
    _write(*_locate(input, items), values, accumulate)
    return input
