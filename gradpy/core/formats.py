"""The orders in which a tensor's elements may lie in memory, by PyTorch's names."""

from __future__ import annotations

from enum import Enum

from gradpy.core import dtypes, spelling
from gradpy.core.layout import Layout, contiguous


class _Constant(Enum):
    def __repr__(self) -> str:
        return f"{spelling.package}.{self.name}"

    def __str__(self) -> str:
        return repr(self) if spelling.package == "torch" else super().__str__()


class memory_format(_Constant):
    """An order of dimensions in memory. Every op takes any order, and convolution prefers the contiguous one."""

    contiguous_format = "contiguous_format"
    channels_last = "channels_last"
    preserve_format = "preserve_format"


class layout(_Constant):
    """How a tensor is stored. A sparse one shows all its indices, or a matrix's with rows or columns compressed."""

    strided = "strided"
    sparse_coo = "sparse_coo"
    sparse_csr = "sparse_csr"
    sparse_csc = "sparse_csc"


contiguous_format, channels_last, preserve_format = memory_format
strided, sparse_coo, sparse_csr, sparse_csc = layout


def arranged(model: Layout, dtype: dtypes.dtype, order: memory_format | None) -> Layout:
    """The layout for a copy of `model` in that order."""
    if order is None or order is preserve_format:
        return model.fresh(dtype)
    if order is contiguous_format:
        return contiguous(dtype, model.shape)
    if order is not channels_last:
        raise TypeError(f"expected a {spelling.package}.memory_format, got {order!r}")
    if len(model.shape) != 4:
        raise RuntimeError(f"channels_last needs a tensor of rank 4, got shape {list(model.shape)}")
    return contiguous(dtype, model.permute((0, 2, 3, 1)).shape).permute((0, 3, 1, 2))


def is_arranged(model: Layout, order: memory_format) -> bool:
    if order is channels_last:
        return len(model.shape) == 4 and model.permute((0, 2, 3, 1)).is_contiguous
    return model.is_contiguous
