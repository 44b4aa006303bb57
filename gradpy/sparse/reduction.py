"""Sums, norms and softmaxes of the stored values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.checks import real_dim
from gradpy.ops.sparse_tensor import SparseTensor, flat_keys, in_layout, rule, summable, summed_at, unsupported
from gradpy.sparse.conversion import Op

Dims = int | Sequence[int] | None


def _checked(name: str, input: Tensor, dtype: dtypes.dtype | None) -> SparseTensor:
    if not isinstance(input, SparseTensor):
        raise NotImplementedError(f"sparse.{name} expects a sparse tensor. Call to_sparse() first.")
    return input if dtype is None else input._like(input.values().to(dtype))


@rule("sum")
def _sum(
    op: Any, input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    x = _checked("sum", input, dtype)
    dims = [real_dim("sum", x, each) for each in ([dim] if isinstance(dim, int) else dim or range(x.ndim))]
    if len(set(dims)) < len(dims):
        raise RuntimeError(f"sum: a dim appears multiple times in {dim}")
    count = x.sparse_dim()
    values = x.values()[None].sum([0, *(each - count + 2 for each in dims if each >= count)], dtype=dtype)
    kept = [each for each in range(count) if each not in dims]
    shape = [size for each, size in enumerate(x.shape) if each not in dims]
    result = SparseTensor(x._index[kept], values, shape).coalesce() if kept else values.sum(0, dtype=values.dtype)
    for each in sorted(dims) if keepdim else ():
        result = result.unsqueeze(each)
    compressed = isinstance(result, SparseTensor) and result.sparse_dim() == 2
    return result.to_sparse(layout=x.layout) if compressed else result


def sum(input: Tensor, dim: Dims = None, dtype: dtypes.dtype | None = None) -> Tensor:
    """Sum over dimensions, or all of them. The result is dense if no sparse dimension is left."""
    return _sum(None, input, dim, dtype=dtype)


@rule("any count_nonzero norm")
def _of_all(op: Op, input: SparseTensor, *args: Any, **kwargs: Any) -> Tensor:
    order = kwargs.get("p", args[0] if args and op.__name__ == "norm" else 2)
    if kwargs.get("keepdim") or kwargs.get("dim") is not None or len(args) > (op.__name__ == "norm"):
        raise unsupported(f"{op.__name__} along a dimension")
    if order not in ("fro", None) and (order == "nuc" or order < 0):
        raise unsupported(f"norm of order {order}")
    return op(input.coalesce().values().flatten(), *args, **kwargs)


def softmax(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """The softmax among the stored values along `dim`: the others count as minus infinity, not as zero."""
    return _normalized("softmax", input, dim, dtype)


def log_softmax(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """The logarithm of `sparse.softmax`, at the stored values."""
    return _normalized("log_softmax", input, dim, dtype)


def _normalized(name: str, input: Tensor, dim: int, dtype: dtypes.dtype | None) -> Tensor:
    x = _checked(name, input, dtype).coalesce()
    dim, count, values = real_dim(name, x, dim), x.sparse_dim(), summable(x.values())
    if dim >= count or not x.is_floating_point():
        values = getattr(values, name)(max(dim - count + 1, 0))
    else:
        others = [each for each in range(count) if each != dim]
        lines, slots = flat_keys(x._index[others], [x.shape[each] for each in others]).unique(return_inverse=True)
        spread = slots.view(len(slots), *[1] * x.dense_dim()).expand_as(values)
        tops = values.new_zeros(len(lines), *values.shape[1:])
        shifted = values - tops.scatter_reduce(0, spread, values.detach(), "amax", include_self=False)[slots]
        totals = summed_at(slots, powers := shifted.exp(), len(lines))[slots]
        values = powers / totals if name == "softmax" else shifted - totals.log()
    return in_layout(x._like(values.to(x.dtype)), input.layout)
