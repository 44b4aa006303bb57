"""Matrix products with a sparse factor. Gradients reach the dense factor and the stored values."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.ops.creation import arange
from gradpy.ops.joining import stack
from gradpy.ops.sparse_tensor import SparseTensor, in_layout, rule, starts, summable, unsupported
from gradpy.sparse.conversion import Op

_MOST_TERMS = 1 << 24  # gathered at once
_RANKS = {"mm": (2, 2), "addmm": (2, 2), "mv": (2, 1), "addmv": (2, 1), "bmm": (3, 3), "baddbmm": (3, 3)}


def _product(name: str, a: Tensor, b: Tensor) -> Tensor:
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        raise TypeError(f"{name}: expected two Tensors, got {type(a).__name__} and {type(b).__name__}")
    if (
        (a.ndim, b.ndim) != _RANKS.get(name, (a.ndim or 1, b.ndim or 1))
        or a.shape[-1] != b.shape[-min(b.ndim, 2)]
        or (name in _RANKS and a.shape[:-2] != b.shape[:-2])
    ):
        raise RuntimeError(f"{name}: shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")
    if any(isinstance(each, SparseTensor) and (each.dense_dim() or each.ndim < 2) for each in (a, b)):
        raise unsupported(f"{name} of vectors, or with dense dimensions,")
    if isinstance(a, SparseTensor):
        return _of_sparse(a, b) if isinstance(b, SparseTensor) else _times_dense(a, b)
    if not isinstance(b, SparseTensor):
        return a @ b
    turned: Any = b.mT
    return _times_dense(turned, a) if a.ndim == 1 else _times_dense(turned, a.mT).mT.contiguous()


def _times_dense(a: SparseTensor, dense: Tensor) -> Tensor:
    if dense.ndim == 1:
        return _times_dense(a, dense[:, None])[..., 0]
    if a.ndim == 2:
        rows, columns = a._index
        return _gathered_sums(rows, columns, a.values(), dense.movedim(-2, 0), len(a)).movedim(0, -2).contiguous()
    if a.ndim > 3 or dense.shape[:-2] not in ((), a.shape[:1]):
        raise unsupported(f"Broadcasting the batches of shapes {list(a.shape)} and {list(dense.shape)}")
    # A batch is one matrix with blocks along its diagonal.
    a._check_indices()
    batch, rows, columns = a._index
    columns = columns.add(batch, alpha=a.shape[2]) if dense.ndim == 3 else columns
    sums = _gathered_sums(
        rows.add(batch, alpha=a.shape[1]), columns, a.values(), dense.flatten(0, -2), a.shape[:2].numel()
    )
    return sums.unflatten(0, a.shape[:2])


def _gathered_sums(rows: Tensor, columns: Tensor, values: Tensor, dense: Tensor, count: int) -> Tensor:
    """Adds each value times the slice `dense[column]` to the result's slice `row`."""
    dtype = dtypes.promote_types(values.dtype, dense.dtype)
    # Widened before the slices are picked, so that the gradient's sums are wide too.
    weights, dense = summable(values).view(len(values), *[1] * (dense.ndim - 1)), summable(dense).contiguous()
    step, sums = max(_MOST_TERMS // max(dense.shape[1:].numel(), 1), 1), None
    for some_rows, some_columns, some_weights in zip(rows.split(step), columns.split(step), weights.split(step)):
        terms = dense.index_select(0, some_columns) * some_weights
        sums = (terms.new_zeros(count, *terms.shape[1:]) if sums is None else sums).index_add_(0, some_rows, terms)
    assert sums is not None
    return sums.to(dtype)


def _of_sparse(a: SparseTensor, b: SparseTensor) -> Tensor:
    """Pairs each value of `a` with the values in the row of `b` that its column names."""
    if a.ndim != 2 or b.ndim != 2:
        raise unsupported("A product of two sparse batches")
    left, right = a.coalesce(), b.coalesce()
    edges = starts(right._index[0], len(right))
    counts, ends = edges.diff().index_select(0, left._index[1]), edges[1:].index_select(0, left._index[1])
    ours = arange(len(counts), device=counts.device).repeat_interleave(counts)
    theirs = arange(len(ours), device=ours.device) + (ends - counts.cumsum(0))[ours]
    terms = summable(left.values())[ours] * summable(right.values())[theirs]
    result = SparseTensor(stack([left._index[0, ours], right._index[1, theirs]]), terms, (len(a), b.shape[1]))
    return in_layout(result.coalesce(), a.layout).to(dtypes.promote_types(a.dtype, b.dtype))


@rule("bmm matmul mm mv")
def _matmul(op: Op, input: Tensor, *args: Tensor, **kwargs: Tensor) -> Tensor:
    return _product(op.__name__, input, *args, *kwargs.values())


@rule("addmm addmv baddbmm")
def _addmm(op: Op, input: Tensor, *args: Tensor, beta: float = 1, alpha: float = 1, **kwargs: Tensor) -> Tensor:
    product = _product(op.__name__, *args, *(kwargs[name] for name in sorted(kwargs)))
    if not shapes.expands_to(input.shape, product.shape):
        raise RuntimeError(f"{op.__name__}: input {list(input.shape)} does not fit a product {list(product.shape)}")
    product = product if isinstance(input, SparseTensor) else product.to_dense()
    return (product * alpha).add(input, alpha=beta) if beta else product * alpha


@rule("linear")
def _linear(op: Op, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = _product("linear", input, weight.t())
    return product if bias is None else product + bias


def mm(mat1: Tensor, mat2: Tensor, reduce: str = "sum") -> Tensor:
    """Multiply two matrices, of which either or both may be sparse. The product is sparse only if both are.

    For sparse times dense, `reduce` may also be "mean", "amax" or "amin", over the terms of each row's stored values.
    """
    if reduce == "sum":
        return _product("mm", mat1, mat2)
    if reduce not in ("mean", "amax", "amin", "max", "min"):
        raise RuntimeError(f"sparse.mm: reduce must be 'sum', 'mean', 'amax' or 'amin', got {reduce!r}")
    if not isinstance(mat1, SparseTensor) or isinstance(mat2, SparseTensor):
        raise RuntimeError(f"sparse.mm: reduce={reduce!r} needs a sparse matrix and then a dense one")
    merged = mat1.coalesce()
    (rows, columns), count = merged._index, merged._nnz()
    one_each = SparseTensor(
        stack([arange(count, device=rows.device), columns]), merged.values(), (count, mat1.shape[1])
    )
    terms, how = _product("mm", one_each, mat2), reduce if reduce == "mean" else f"a{reduce[-3:]}"
    zeros = terms.new_zeros(len(mat1), terms.shape[1])
    return zeros.scatter_reduce(0, rows[:, None].expand_as(terms), terms, how, include_self=False)


spmm = mm


def addmm(mat: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * mat + alpha * (mat1 @ mat2)`."""
    return mat.addmm(mat1, mat2, beta=beta, alpha=alpha)


def sampled_addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * (mat1 @ mat2)`, computed only where the sparse matrix `input` has values."""
    suits = mat1.ndim == mat2.ndim == 2 and mat1.shape[1] == len(mat2) and input.shape == (len(mat1), mat2.shape[1])
    if not (isinstance(input, SparseTensor) and suits):
        raise RuntimeError(
            f"sampled_addmm: expected a sparse (M, N) and dense (M, K) and (K, N), got {list(input.shape)}, "
            f"{list(mat1.shape)} and {list(mat2.shape)}"
        )
    merged = input.coalesce()
    values = (mat1.index_select(0, merged._index[0]) * mat2.T.index_select(0, merged._index[1])).sum(1) * alpha
    return in_layout(merged._like(values + beta * merged.values() if beta else values), input.layout)
