"""Sparse matrices, as far as graph networks need them: one times a dense matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Size
from gradpy.ops.from_data import as_tensor
from gradpy.ops.joining import stack

__all__ = ["FloatTensor", "mm", "sparse_coo_tensor", "spmm"]


class SparseMatrix:
    """Values at (row, column) pairs; those at the same pair add up. It is no `Tensor`, so other ops refuse it."""

    is_sparse, ndim = True, 2

    def __init__(self, indices: Tensor, values: Tensor, shape: Size) -> None:
        self._pairs, self._entries, self.shape = indices.to(values.device), values, shape
        self.dtype, self.device, self.is_cuda = values.dtype, values.device, values.is_cuda

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"gradpy's sparse matrices have no {name}. Call to_dense() first.")

    def __repr__(self) -> str:
        return f"SparseMatrix(size={tuple(self.shape)}, nnz={self._nnz()})"

    def size(self, dim: int | None = None) -> Any:
        """Return the shape, or the size of one dimension."""
        return self.shape if dim is None else self.shape[dim]

    def indices(self) -> Tensor:
        """Return the rows and the columns of the values, with shape (2, count)."""
        return self._pairs

    def values(self) -> Tensor:
        """Return the stored values."""
        return self._entries

    _indices, _values = indices, values

    def _nnz(self) -> int:
        return len(self._entries)

    def to(self, *args: Any, **kwargs: Any) -> SparseMatrix:
        """Return this matrix on a device or in a dtype, given as for `Tensor.to`."""
        return SparseMatrix(self._pairs, self._entries.to(*args, **kwargs), self.shape)

    def cuda(self, device: DeviceLike | None = None) -> SparseMatrix:
        """Return this matrix on the GPU."""
        return SparseMatrix(self._pairs, self._entries.cuda(device), self.shape)

    def cpu(self) -> SparseMatrix:
        """Return this matrix on cpu."""
        return self.to("cpu")

    def float(self) -> SparseMatrix:
        """Return this matrix as float32."""
        return self.to(dtypes.float32)

    def half(self) -> SparseMatrix:
        """Return this matrix as float16."""
        return self.to(dtypes.float16)

    def bfloat16(self) -> SparseMatrix:
        """Return this matrix as bfloat16."""
        return self.to(dtypes.bfloat16)

    def t(self) -> SparseMatrix:
        """Return the transpose."""
        return SparseMatrix(self._pairs.flip(0), self._entries, Size(self.shape[::-1]))

    def coalesce(self) -> SparseMatrix:
        """Sort the pairs, and merge equal ones."""
        width = self.shape[1]
        places, slots = (self._pairs[0] * width + self._pairs[1]).unique(return_inverse=True)
        entries = self._summable()
        merged = entries.new_zeros(len(places)).index_add(0, slots, entries).to(self.dtype)
        return SparseMatrix(stack([places // width, places % width]), merged, self.shape)

    def to_dense(self) -> Tensor:
        """Return a tensor with zeros where no value is stored."""
        entries = self._summable()
        return entries.new_zeros(self.shape).index_put(tuple(self._pairs), entries, accumulate=True).to(self.dtype)

    def mm(self, dense: Tensor) -> Tensor:
        """Return the product with a dense matrix, which is dense."""
        if not isinstance(dense, Tensor):
            raise TypeError(f"a sparse matrix can only multiply a dense tensor, not {type(dense).__name__}")
        if dense.ndim != 2 or dense.shape[0] != self.shape[1]:
            raise RuntimeError(f"shapes {list(self.shape)} and {list(dense.shape)} cannot be multiplied")
        # Widened before the rows are picked, so that the gradient's sums are wide too.
        terms = dense.to(dtypes.accumulator(dense.dtype)).index_select(0, self._pairs[1]) * self._summable()[:, None]
        sums = terms.new_zeros(self.shape[0], dense.shape[1]).index_add(0, self._pairs[0], terms)
        return sums.to(dtypes.promote_types(self.dtype, dense.dtype))

    matmul = __matmul__ = mm

    def _summable(self) -> Tensor:
        return self._entries.to(dtypes.accumulator(self.dtype))


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike | None = None,
) -> SparseMatrix:
    """Return the matrix that has `values` at the rows `indices[0]` and the columns `indices[1]`."""
    pairs, entries = as_tensor(indices, dtype=dtypes.int64), as_tensor(values, dtype=dtype, device=device)
    if pairs.ndim != 2 or len(pairs) != 2 or entries.ndim != 1 or (size is not None and len(size) != 2):
        raise NotImplementedError("gradpy's sparse tensors are matrices, with 2 rows of indices and a vector of values")
    if pairs.shape[1] != len(entries):
        raise RuntimeError(f"sparse_coo_tensor: got {pairs.shape[1]} indices but {len(entries)} values")
    return SparseMatrix(pairs, entries, Size((pairs.amax(1) + 1).tolist() if size is None else size))


def FloatTensor(indices: Tensor, values: Tensor, size: Sequence[int] | None = None) -> SparseMatrix:
    """The older name of `sparse_coo_tensor`."""
    return sparse_coo_tensor(indices, values, size)


def mm(mat1: SparseMatrix | Tensor, mat2: Tensor) -> Tensor:
    """Multiply a sparse or dense matrix by a dense one."""
    return mat1.mm(mat2)


spmm = mm
