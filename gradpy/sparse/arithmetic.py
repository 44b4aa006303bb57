"""Pointwise rules: sums, products, and the functions that keep a zero."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.ops.joining import cat
from gradpy.ops.sorting import searchsorted
from gradpy.ops.sparse import picked
from gradpy.ops.sparse_tensor import SparseTensor, flat_keys, in_layout, rule, unsupported
from gradpy.sparse.conversion import Op


@rule("abs angle asin asinh atan atanh ceil deg2rad erf erfinv expm1 floor frac isinf isnan isneginf isposinf log1p")
@rule("nan_to_num rad2deg relu round sgn sign signbit sin sinh sqrt square tan tanh trunc")
def _on_merged(op: Op, input: SparseTensor, *args: Any, inplace: bool = False, **kwargs: Any) -> Tensor:
    merged = input.coalesce()
    result = in_layout(merged._like(op(merged.values(), *args, **kwargs)), input.layout)
    return input._become(result) if inplace else result


@rule("conj conj_physical neg")
def _additive(op: Op, input: SparseTensor) -> Tensor:
    return input._like(op(input.values()))


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, SparseTensor) and not getattr(value, "ndim", 0)


@rule("pow")
def _pow(op: Op, input: Any, exponent: Any) -> Tensor:
    if not _is_scalar(exponent) or exponent <= 0:
        raise unsupported("pow, except to a positive number,")
    return _on_merged(op, input, exponent)


@rule("div floor_divide true_divide")
def _div(op: Op, input: Any, other: Any, **kwargs: Any) -> Tensor:
    if not _is_scalar(other):
        raise unsupported(f"{op.__name__}, except by a number,")
    if op.__name__ == "floor_divide" or kwargs.get("rounding_mode"):
        return _on_merged(op, input, other, **kwargs)
    return input._like(input.values() / other)


def _check_alike(name: str, a: SparseTensor, b: SparseTensor) -> None:
    if a.shape != b.shape or a.sparse_dim() != b.sparse_dim():
        raise RuntimeError(
            f"{name}: sparse tensors must have the same shape and sparse dimensions, but got {list(a.shape)} with "
            f"{a.sparse_dim()} and {list(b.shape)} with {b.sparse_dim()}"
        )


@rule("add sub")
def _add(op: Op, input: Any, other: Any, *, alpha: float = 1) -> Tensor:
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        if isinstance(input, int) and input == 0 and alpha == 1:  # as Python's `sum` starts
            return other.clone() if op.__name__ == "add" else -other
        raise unsupported(f"{op.__name__} of a number")
    if not (isinstance(input, SparseTensor) and isinstance(other, SparseTensor)):
        return op(input.to_dense(), other.to_dense(), alpha=alpha)
    _check_alike(op.__name__, input, other)
    values = cat([input.values(), op(other.values().new_zeros(()), other.values(), alpha=alpha)])
    result = SparseTensor(cat([input._index, other._index], 1), values, input.shape)
    return in_layout(result.coalesce() if input.is_coalesced() and other.is_coalesced() else result, input.layout)


@rule("mul")
def _mul(op: Op, input: Any, other: Any) -> Tensor:
    if not isinstance(input, SparseTensor):
        input, other = other, input
    if isinstance(other, SparseTensor):
        return _intersection(input, other)
    if _is_scalar(other):
        return input._like(input.values() * other)
    if not shapes.expands_to(other.shape, input.shape):
        raise RuntimeError(f"mul: shape {list(other.shape)} cannot be broadcast to the sparse {list(input.shape)}")
    return input._like(input.values() * picked(other[(None,) * (input.ndim - other.ndim)], input._index))


def _intersection(input: SparseTensor, other: SparseTensor) -> Tensor:
    _check_alike("mul", input, other)
    a, b = input.coalesce(), other.coalesce()
    ours, theirs = flat_keys(a._index, a.shape), flat_keys(b._index, b.shape)
    slots = searchsorted(theirs, ours)
    shared = (cat([theirs, theirs.new_full((1,), -1)])[slots] == ours).nonzero()[:, 0]
    values = a.values()[shared] * b.values()[slots[shared]]
    return in_layout(SparseTensor(a._index[:, shared], values, a.shape, True), input.layout)
