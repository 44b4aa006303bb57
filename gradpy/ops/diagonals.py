"""Diagonals and triangles of matrices."""

from __future__ import annotations

import operator
from typing import Unpack

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import tensor_list
from gradpy.ops.creation import Options, empty, resolve
from gradpy.ops.declare import FUNCTION, METHOD, Call, op, pointwise
from gradpy.ops.from_data import tensor
from gradpy.ops.indexing import masking
from gradpy.ops.views import at_least
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.concat import common_dtype
from gradpy.primitives.copy import filled
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import Operand, apply
from gradpy.primitives.scan import product_before
from gradpy.primitives.view import view_by


@op
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """Return a view of the diagonal of two dimensions, as a new last one. A positive `offset` is above it."""
    rows, columns = wrap_dim(dim1, input.ndim), wrap_dim(dim2, input.ndim)
    if rows == columns:
        raise RuntimeError(f"diagonal: the dimensions cannot be identical, got {dim1} and {dim2}")
    top, left = max(-operator.index(offset), 0), max(operator.index(offset), 0)
    length = max(min(input.shape[rows] - top, input.shape[columns] - left), 0)
    others = [dim for dim in range(input.ndim) if dim not in (rows, columns)]

    def change(layout: Layout) -> Layout:
        down, across, rest = layout.strides[rows], layout.strides[columns], layout.permute(others)
        start = layout.offset + (top * down + left * across if length else 0)
        return Layout(layout.dtype, (*rest.shape, length), (*rest.strides, down + across), start)

    return view_by("diagonal", input, change)


@op
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Return square matrices, in two new dimensions, with the last dimension of `input` on a diagonal."""
    if not input.ndim:
        raise IndexError("diag_embed() cannot be applied to a 0-dim tensor")
    *shape, length = input.shape
    dims = wrap_dim(dim1, input.ndim + 1), wrap_dim(dim2, input.ndim + 1)
    for dim in sorted(dims):
        shape.insert(dim, length + abs(offset))
    result = input.new_zeros(shape)
    diagonal(result, offset, *dims).copy_(input)
    return result


@op
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """Return a matrix with a vector on a diagonal, or a copy of a matrix's diagonal."""
    if input.ndim not in (1, 2):
        raise RuntimeError(f"diag(): expected a vector or a matrix, got shape {list(input.shape)}")
    return diag_embed(input, diagonal) if input.ndim == 1 else input.diagonal(diagonal).clone()


@op
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """Return a matrix with all the elements of `input` on a diagonal."""
    return diag_embed(input.reshape(-1), offset)


@op(FUNCTION)
def block_diag(*tensors: Tensor) -> Tensor:
    """Return a matrix with these ones along its diagonal, and zeros elsewhere. A vector counts as a row."""
    if not tensors:
        return empty(1, 0)
    blocks = [at_least(each, 2) for each in tensor_list("block_diag", tensors)]
    if any(each.ndim > 2 for each in blocks):
        raise RuntimeError(f"block_diag: expected at most 2 dimensions, got shapes {[list(x.shape) for x in tensors]}")
    dtype, shape = common_dtype(blocks), tuple(sum(each.shape[dim] for each in blocks) for dim in (0, 1))
    result = corner = filled(placement.meeting_place("block_diag", blocks, dtype), contiguous(dtype, shape), 0)
    for block in blocks:
        rows, columns = block.shape
        corner[:rows, :columns] = block
        corner = corner[rows:, columns:]
    return result


@op(FUNCTION)
def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """Return the Vandermonde matrix: a row of the first `N` powers for each element of a vector, the highest first."""
    if x.ndim != 1 or (N is not None and N < 0):
        raise RuntimeError(f"vander needs a vector and N >= 0, got shape {list(x.shape)} and N={N}")
    powers = product_before(x.unsqueeze(1).expand(-1, len(x) if N is None else N), 1)
    return powers if increasing else powers.flip(1)


@op
def trace(input: Tensor) -> Tensor:
    """Return the sum of a matrix's diagonal."""
    if input.ndim != 2:
        raise RuntimeError(f"trace: expected a matrix, got shape {list(input.shape)}")
    return diagonal(input).sum()


@op(METHOD)
def fill_diagonal_(input: Tensor, fill_value: Operand, wrap: bool = False) -> Tensor:
    """Set the elements whose indices are all equal. With `wrap`, the diagonal of a tall matrix starts
    again after a row's gap."""
    shape = input.shape
    if input.ndim < 2 or (input.ndim > 2 and len(set(shape)) > 1):
        raise RuntimeError(f"fill_diagonal_: expected a matrix, or dimensions of equal length, got shape {list(shape)}")
    if wrap and shape[0] > shape[1]:
        rows, columns = _grid(input)
        return input.masked_fill_(rows % (shape[1] + 1) == columns, fill_value)
    line = view_by("diagonal", input, lambda old: old.replace(shape=(min(shape),), strides=(sum(old.strides),)))
    line.fill_(fill_value)
    return input


def _grid(input: Tensor) -> tuple[Tensor, Tensor]:
    """The row and the column of each element of a matrix, as operands for formulas."""
    backend, shape = backend_of(input), input._array.layout.shape[-2:]
    return positions(backend, shape, (1, 0)), positions(backend, shape, (0, 1))


_ABOVE = Formula("tril", lambda row, column, diagonal: s.lt(row + diagonal, column), 3, "to_bool")
_BELOW = Formula("triu", lambda row, column, diagonal: s.lt(column, row + diagonal), 3, "to_bool")


def _outside(side: Formula, input: Tensor, diagonal: int) -> Tensor:
    """A mask of one matrix's elements on one side of a diagonal."""
    if input.ndim < 2:
        raise RuntimeError(f"{side.name}: input must have at least 2 dimensions, got shape {list(input.shape)}")
    return apply(side, *_grid(input), operator.index(diagonal))


@pointwise(contiguous=True)
def tril(input: Tensor, diagonal: int = 0) -> Call:
    """Return matrices with zeros above a diagonal. Positive diagonals lie above the main one."""
    return masking(input, _outside(_ABOVE, input, diagonal), 0)


@pointwise(contiguous=True)
def triu(input: Tensor, diagonal: int = 0) -> Call:
    """Return matrices with zeros below a diagonal. Positive diagonals lie above the main one."""
    return masking(input, _outside(_BELOW, input, diagonal), 0)


def _lower(row: int, col: int, offset: int) -> np.ndarray:
    rows, columns = shapes.new_shape((row, col))
    return np.tri(rows, columns, offset, bool)


def _indices(name: str, inside: np.ndarray, options: Options) -> Tensor:
    _, dtype = resolve(name, options, dtypes.int64)
    if dtype not in (dtypes.int64, dtypes.int32):
        raise NotImplementedError(f"{name} is not implemented for {dtype}")
    return tensor(np.array(inside.nonzero(), dtype.name), **options)


@op(FUNCTION)
def tril_indices(row: int, col: int, offset: int = 0, **options: Unpack[Options]) -> Tensor:
    """Return the rows, and below them the columns, of the elements that `tril` keeps in a matrix."""
    return _indices("tril_indices", _lower(row, col, offset), options)


@op(FUNCTION)
def triu_indices(row: int, col: int, offset: int = 0, **options: Unpack[Options]) -> Tensor:
    """Return the rows, and below them the columns, of the elements that `triu` keeps in a matrix."""
    return _indices("triu_indices", ~_lower(row, col, offset - 1), options)
