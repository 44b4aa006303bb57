"""Making sparse tensors, and converting to and from them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes, formats
from gradpy.core.devices import DeviceLike
from gradpy.core.formats import sparse_coo, sparse_csc, sparse_csr
from gradpy.ops.creation import arange
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.ops.from_data import as_tensor
from gradpy.ops.joining import stack
from gradpy.ops.sorting import searchsorted
from gradpy.ops.sparse_tensor import SparseTensor, in_layout


def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> SparseTensor:
    """Return the tensor that has `values[i]`, a number or a dense tensor, at the index `indices[:, i]`.

    Given only a size, it is empty. An index outside `size` raises on use, or with `check_invariants` at once.
    """
    if values is None:
        size = indices if size is None else size
        indices, values = [[] for _ in size], []
    entries = as_tensor(values, dtype=dtype, device=_device(device, values, indices))
    entries, index = entries if entries.ndim else entries[None], as_tensor(indices, dtypes.int64, entries.device)
    if index.ndim != 2:
        raise RuntimeError(f"indices must have shape (sparse dimensions, values), got {list(index.shape)}")
    if index.shape[1] != len(entries):
        raise RuntimeError(f"sparse_coo_tensor: got {index.shape[1]} indices but {len(entries)} values")
    if size is None:
        size = [*((index.amax(1) + 1).tolist() if index.numel() else [0] * len(index)), *entries.shape[1:]]
        check_invariants = True
    result = SparseTensor(index, entries, _checked_size(size, len(index), entries), bool(is_coalesced))
    return _finished(result, requires_grad, check_invariants)


def _device(device: DeviceLike | None, *given: Any) -> DeviceLike | None:
    return next((each.device for each in given if isinstance(each, Tensor)), None) if device is None else device


def _checked_size(size: Sequence[int], sparse_dims: int, entries: Tensor) -> tuple[int, ...]:
    shape = tuple(map(int, size))
    if len(shape) < sparse_dims or shape[sparse_dims:] != entries.shape[1:]:
        raise RuntimeError(
            f"size {list(shape)} does not suit {sparse_dims} sparse dimensions and values of {list(entries.shape)}"
        )
    if min(shape, default=0) < 0 or math.prod(shape) >= 1 << 63:
        raise RuntimeError(f"size {list(shape)} is negative, or has more elements than an int64 can count")
    return shape


def _finished(result: SparseTensor, requires_grad: bool, check: bool | None) -> SparseTensor:
    if check:
        result._check_indices()
    if requires_grad:
        result.requires_grad = True
    return result


def _compressed(
    layout: formats.layout,
    offsets: Any,
    plain: Any,
    values: Any,
    size: Sequence[int] | None,
    dtype: dtypes.dtype | None,
    device: DeviceLike | None,
    check: bool | None,
) -> SparseTensor:
    kinds = {each.dtype for each in (offsets, plain) if isinstance(each, Tensor)}
    if check and not (len(kinds) < 2 and kinds <= {dtypes.int32, dtypes.int64}):
        raise RuntimeError(f"{layout.name}_tensor: the offsets and the indices must both be int32 or both int64")
    entries = as_tensor(values, dtype=dtype, device=_device(device, values, offsets))
    offsets, plain = (as_tensor(each, dtypes.int64, entries.device) for each in (offsets, plain))
    if offsets.ndim > 1:
        raise NotImplementedError(f"batches of {layout!r} matrices are not supported: use sparse_coo_tensor")
    if offsets.ndim != 1 or not len(offsets) or plain.ndim != 1 or plain.shape != entries.shape[:1]:
        raise RuntimeError(f"{layout.name}_tensor: expected a vector of offsets, and one index for each value")
    if not (offsets.is_meta or offsets[0].eq(0) & offsets[-1].eq(len(plain)) & offsets.diff().ge(0).all()):
        raise RuntimeError(f"{layout.name}_tensor: the offsets must rise from 0 to the {len(plain)} values")
    lines = searchsorted(offsets, arange(len(plain), device=plain.device), right=True) - 1
    if check and (lines.diff().eq(0) & plain.diff().le(0)).any():
        raise RuntimeError(f"{layout.name}_tensor: the indices between two offsets must be sorted and distinct")
    order = 1 if layout is sparse_csr else -1
    if size is None:
        size = [*[len(offsets) - 1, int(plain.max()) + 1 if len(plain) else 0][::order], *entries.shape[1:]]
    shape = _checked_size(size, 2, entries)
    if shape[:2][::order][0] != len(offsets) - 1:
        raise RuntimeError(f"{layout.name}_tensor: {len(offsets)} offsets do not suit size {list(shape)}")
    return SparseTensor(stack([lines, plain][::order]), entries, shape, False, layout)


@op(FUNCTION)
def sparse_csr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """Return the matrix whose row `i` has the values from `crow_indices[i]` to the next, at `col_indices`."""
    result = _compressed(sparse_csr, crow_indices, col_indices, values, size, dtype, device, check_invariants)
    return _finished(result, requires_grad, check_invariants)


@op(FUNCTION)
def sparse_csc_tensor(
    ccol_indices: Any,
    row_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """`sparse_csr_tensor` with rows and columns swapped."""
    result = _compressed(sparse_csc, ccol_indices, row_indices, values, size, dtype, device, check_invariants)
    return _finished(result, requires_grad, check_invariants)


# Each of the methods below also serves a sparse `input`.


@op(METHOD)
def to_sparse(
    input: Tensor, sparse_dim: int | None = None, *, layout: Any = None, dense_dim: int | None = None
) -> Tensor:
    """Return the elements that are not zero as a sparse tensor, `sparse_coo` by default. This waits for them.

    The dimensions after the first `sparse_dim`, or the last `dense_dim`, stay dense.
    """
    layout = sparse_coo if layout is None else layout
    if layout not in (sparse_coo, sparse_csr, sparse_csc):
        raise RuntimeError(f"to_sparse: expected a sparse layout, got {layout!r}")
    count = sparse_dim if dense_dim is None else input.ndim - dense_dim
    if isinstance(input, SparseTensor):
        if count not in (None, input.sparse_dim()):
            raise RuntimeError(f"to_sparse: cannot change the {input.sparse_dim()} sparse dimensions to {count}")
        return in_layout(input, layout)
    count = input.ndim if count is None else count
    if not min(1, input.ndim) <= count <= input.ndim:
        raise RuntimeError(f"to_sparse: a tensor of shape {list(input.shape)} cannot have {count} sparse dimensions")
    used = input.detach() != 0
    index = (used.flatten(count).any(-1) if count < input.ndim else used).nonzero().T.contiguous()
    return in_layout(SparseTensor(index, picked(input, index), input.shape, True), layout)


def picked(dense: Tensor, index: Tensor) -> Tensor:
    """The elements at these indices. A dimension of size 1 is broadcast, and its gradient is never of the full size."""
    if not len(index):
        return dense.expand(index.shape[1], *dense.shape).clone()
    return dense[tuple(row if size != 1 else row * 0 for row, size in zip(index.to(dense.device), dense.shape))]


@op(METHOD)
def to_sparse_coo(input: Tensor) -> Tensor:
    """`to_sparse` in the layout `sparse_coo`."""
    return input.to_sparse()


@op(METHOD)
def to_sparse_csr(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """`to_sparse` in the layout `sparse_csr`."""
    return input.to_sparse(layout=sparse_csr, dense_dim=dense_dim)


@op(METHOD)
def to_sparse_csc(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """`to_sparse` in the layout `sparse_csc`."""
    return input.to_sparse(layout=sparse_csc, dense_dim=dense_dim)


@op(METHOD)
def to_dense(input: Tensor, dtype: dtypes.dtype | None = None, *, masked_grad: bool | None = None) -> Tensor:
    """Return a dense tensor as it is, and a sparse one with zeros where it stores nothing."""
    if not isinstance(input, SparseTensor):
        return input if dtype is None else input.to(dtype)
    if masked_grad is False and input.requires_grad:
        raise NotImplementedError("to_dense: a sparse tensor has gradients only where it has values")
    index, values = input._index, input.values().to(dtypes.accumulator(input.dtype))
    if not len(index):
        return values.sum(0).to(dtype or input.dtype)
    index = index.masked_fill(index < 0, max(input.shape))  # so that it raises, and does not count from the end
    return values.new_zeros(input.shape).index_put_(tuple(index), values, accumulate=True).to(dtype or input.dtype)


@op(METHOD)
def sparse_mask(input: Tensor, mask: Tensor) -> Tensor:
    """Return a sparse tensor of this one's elements at the indices of the sparse `mask`."""
    if not isinstance(mask, SparseTensor) or mask.shape != input.shape:
        raise RuntimeError(f"sparse_mask: the mask must be a sparse tensor of shape {list(input.shape)}")
    pattern = mask.coalesce()
    if isinstance(input, SparseTensor):
        return input * pattern._like(input.values().new_ones(pattern.values().shape))
    return in_layout(pattern._like(picked(input, pattern._index)), mask.layout)


@op(METHOD)
def sparse_dim(input: Tensor) -> int:
    """Return how many dimensions, from the first, are sparse."""
    return len(input._index) if isinstance(input, SparseTensor) else 0


@op(METHOD)
def dense_dim(input: Tensor) -> int:
    """Return how many dimensions follow the sparse ones."""
    return input.ndim - input.sparse_dim()
