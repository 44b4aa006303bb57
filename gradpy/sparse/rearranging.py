"""Rules that reorder, pick or join the parts of sparse tensors. Unlike a dense tensor's, the results are no views."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.formats import sparse_csc, sparse_csr
from gradpy.ops.checks import real_dim
from gradpy.ops.creation import arange
from gradpy.ops.joining import cat
from gradpy.ops.sorting import searchsorted
from gradpy.ops.sparse_tensor import SparseTensor, in_layout, rule, unsupported
from gradpy.sparse.conversion import Op

_TRANSPOSED = {sparse_csr: sparse_csc, sparse_csc: sparse_csr}


def _shape(op: Op, input: Tensor, *args: Any, **kwargs: Any) -> tuple[int, ...]:
    """That of the op's result for a dense tensor. This also checks the arguments."""
    return tuple(op(input.new_empty((), device="meta").expand(input.shape), *args, **kwargs).shape)


def _resized(shape: Sequence[int], dim: int, size: int) -> tuple[int, ...]:
    return (*shape[:dim], size, *shape[dim + 1 :])


def _with_row(index: Tensor, dim: int, row: Tensor) -> Tensor:
    return cat([index[:dim], row[None], index[dim + 1 :]])


@rule("permute")
def _permute(op: Op, input: SparseTensor, *args: Any, dims: Any = None) -> Tensor:
    dims = dims if dims is not None else args[0] if len(args) == 1 and isinstance(args[0], Sequence) else args
    shape, count = _shape(Tensor.permute, input, dims), input.sparse_dim()
    first, rest = ([each % input.ndim for each in part] for part in (dims[:count], dims[count:]))
    if any(each >= count for each in first):
        raise unsupported("Swapping a sparse dimension with a dense one")
    values = input.values().permute(0, *(each - count + 1 for each in rest))
    if first == sorted(first):
        return input._like(values)
    index = cat([input._index[each : each + 1] for each in first])
    return SparseTensor(index, values, shape, False, _TRANSPOSED.get(input.layout, input.layout))


@rule("transpose swapaxes swapdims")
def _transpose(op: Op, input: SparseTensor, dim0: int, dim1: int) -> Tensor:
    dims, a, b = list(range(input.ndim)), real_dim("transpose", input, dim0), real_dim("transpose", input, dim1)
    dims[a], dims[b] = b, a
    return input.permute(dims)


@rule("t")
def _t(op: Op, input: SparseTensor) -> Tensor:
    _shape(op, input)
    return input.T


@rule("unsqueeze")
def _unsqueeze(op: Op, input: SparseTensor, dim: int) -> Tensor:
    shape, index = _shape(op, input, dim), input._index
    if (dim := dim % len(shape)) > len(index):
        return input._like(input.values().unsqueeze(dim - len(index) + 1))
    index = cat([index[:dim], index.new_zeros(1, index.shape[1]), index[dim:]])
    return SparseTensor(index, input.values(), shape, input._merged)


@rule("narrow narrow_copy")
def _narrow(op: Op, input: SparseTensor, dim: int, start: int, length: int) -> Tensor:
    shape, dim = _shape(Tensor.narrow, input, dim, start, length), dim % input.ndim
    if dim >= input.sparse_dim():
        return input._like(input.values().narrow(dim - input.sparse_dim() + 1, start, length))
    row = input._index[dim] - (start + input.shape[dim] if start < 0 else start)
    inside = ((row >= 0) & (row < length)).nonzero()[:, 0]
    index = _with_row(input._index, dim, row)[:, inside]
    return SparseTensor(index, input.values()[inside], shape, input._merged, input.layout)


@rule("select")
def _select(op: Op, input: SparseTensor, dim: int, index: int) -> Tensor:
    _shape(Tensor.select, input, dim, index)
    part, dim = input.narrow(dim, index, 1), dim % input.ndim
    return part.sum(dim, dtype=input.dtype)


@rule("unbind")
def _unbind(op: Op, input: SparseTensor, dim: int = 0) -> tuple[Tensor, ...]:
    return tuple(input.select(dim, each) for each in range(input.size(dim)))


@rule("__getitem__")
def _getitem(op: Op, input: Tensor, key: Any) -> Tensor:
    if not isinstance(input, SparseTensor):
        raise unsupported("Use as an index")
    result: Tensor = input
    dim = 0
    for each in key if isinstance(key, tuple) else (key,):
        if isinstance(each, slice) and each.step in (None, 1):
            span = range(result.size(dim))[each]
            result, dim = result.narrow(dim, span.start, len(span)), dim + 1
        elif hasattr(each, "__index__") and type(each) is not bool and getattr(each, "shape", ()) == ():
            result = result.select(dim, operator.index(each))
        else:
            raise unsupported("Indexing, except by integers, plain slices and index_select,")
    return result


@rule("index_select")
def _index_select(op: Op, input: SparseTensor, dim: int, index: Tensor) -> Tensor:
    dim, count = real_dim("index_select", input, dim), input.sparse_dim()
    if dim >= count:
        return input._like(input.values().index_select(dim - count + 1, index))
    index = index.to(input.device).long().flatten()
    if len(index) and not 0 <= index.min() <= index.max() < input.shape[dim]:
        raise IndexError(f"index_select: an index is out of range for dim {dim}, whose size is {input.shape[dim]}")
    # Each value is repeated for every place in `index` that names it.
    wanted, places = index.sort(stable=True)
    first, end = (searchsorted(wanted, input._index[dim].contiguous(), right=side) for side in (False, True))
    source = arange(len(first), device=input.device).repeat_interleave(end - first)
    row = places[arange(len(source), device=input.device) + (end - (end - first).cumsum(0))[source]]
    shape = _resized(input.shape, dim, len(index))
    return in_layout(
        SparseTensor(_with_row(input._index[:, source], dim, row), input.values()[source], shape), input.layout
    )


@rule("cat")
def _cat(op: Op, tensors: Sequence[Any], dim: int = 0) -> Tensor:
    first, dim = tensors[0], real_dim("cat", tensors[0], dim)
    if len({(each.sparse_dim(), _resized(each.shape, dim, 0)) for each in tensors}) > 1:
        raise RuntimeError(f"cat: the tensors must all be sparse, and differ only in the size of dim {dim}")
    if dim >= first.sparse_dim():
        raise unsupported("cat along a dense dimension")
    indices, size = [], 0
    for each in tensors:
        indices.append(_with_row(each._index, dim, each._index[dim] + size))
        size += each.shape[dim]
    values = cat([each.values() for each in tensors])
    return in_layout(SparseTensor(cat(indices, 1), values, _resized(first.shape, dim, size)), first.layout)


@rule("stack")
def _stack(op: Op, tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return cat([each.unsqueeze(dim) for each in tensors], dim)


@rule("vstack hstack")
def _vstack(op: Op, tensors: Sequence[Tensor]) -> Tensor:
    if op.__name__ == "hstack":
        return cat(tensors, min(tensors[0].ndim - 1, 1))
    return cat([each if each.ndim > 1 else each.unsqueeze(0) for each in tensors])
