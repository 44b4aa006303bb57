"""Sparse tensors, which both formats hold as PyTorch does: a layout, dense tensors and a size."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import formats
from gradpy.core.formats import sparse_coo, sparse_csr
from gradpy.core.plain_values import of_items
from gradpy.ops.sparse import sparse_coo_tensor, sparse_csc_tensor, sparse_csr_tensor
from gradpy.ops.sparse_tensor import SparseTensor
from gradpy.serialization.source import Unreadable

LAYOUTS = {f"torch.{each.name}": each for each in formats.layout}


def layout_named(name: str) -> Any:
    if name not in LAYOUTS:
        raise Unreadable(f"it needs the layout {name:.200}, which gradpy does not have")
    return LAYOUTS[name]


def taken_apart(tensor: SparseTensor) -> tuple[Any, ...]:
    """The arguments of `rebuilt`."""
    values = tensor.values().detach()
    if tensor.layout is sparse_coo:
        return sparse_coo, (tensor.indices(), values, tensor.shape, tensor.is_coalesced())
    if tensor.layout is sparse_csr:
        return sparse_csr, (tensor.crow_indices(), tensor.col_indices().contiguous(), values, tensor.shape)
    return tensor.layout, (tensor.ccol_indices(), tensor.row_indices().contiguous(), values, tensor.shape)


def rebuilt(layout: formats.layout, parts: tuple[Any, ...]) -> Tensor:
    if layout is sparse_coo:
        indices, values, size, *merged = of_items(tuple)(parts)
        return sparse_coo_tensor(indices, values, size, check_invariants=True, is_coalesced=any(merged))
    offsets, indices, values, size = of_items(tuple)(parts)
    if values.is_meta:  # the offsets cannot be read
        return SparseTensor(indices.new_empty(2, len(values)), values, size, layout=layout)
    make = sparse_csr_tensor if layout is sparse_csr else sparse_csc_tensor
    return make(offsets, indices, values, size, check_invariants=True)
