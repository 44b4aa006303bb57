"""Scan: running sums or products along a dimension."""

from __future__ import annotations

from typing import Literal

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.concat import joined
from gradpy.primitives.copy import dense
from gradpy.primitives.jvps import TangentOf, by_transposing, or_zeros
from gradpy.primitives.record import Rule

Kind = Literal["sum", "prod"]


def scanned(kind: Kind, x: Tensor, dim: int, dtype: dtypes.dtype) -> Tensor:
    return bind(SCAN, f"cum{kind}", backend_of(x), x, kind, dim, dtype)


def _shape(x: Tensor, kind: Kind, dim: int, dtype: dtypes.dtype) -> Layout:
    return contiguous(dtype, x._array.layout.shape)


def _forward(backend: Backend, out: Array, x: Tensor, kind: Kind, dim: int, dtype: dtypes.dtype) -> None:
    backend.scan(kind, dense(x).around(dim), out.around(dim))


def _vjp(result: Tensor, x: Tensor, kind: Kind, dim: int, dtype: dtypes.dtype) -> list[Rule]:
    return [(x, _cumsum_grad, dim) if kind == "sum" else (x, _cumprod_grad, x, dim)]


def _cumsum_grad(grad: Tensor, dim: int) -> Tensor:
    return grad.flip(dim).cumsum(dim).flip(dim)


def _cumprod_grad(grad: Tensor, input: Tensor, dim: int) -> Tensor:
    """Solves `total[i] = grad[i] + input[i + 1] * total[i + 1]` over spans that double. Nothing is divided, so
    zeros are no special case."""
    if input.numel() <= 1:
        return grad
    input = input.conj()
    total, factor, span = grad.movedim(dim, 0), input.movedim(dim, 0)[1:], 1
    while span < len(total):
        total = joined("cat", [total[:-span].addcmul(factor, total[span:]), total[-span:]], 0, new=False)
        factor, span = factor[:-span] * factor[span:], 2 * span
    return total.movedim(0, dim) * product_before(input, dim)


def product_before(input: Tensor, dim: int) -> Tensor:
    """For each element, the product of the earlier ones along `dim`."""
    ones = input.new_ones(shapes.replaced(tuple(input.shape), dim, 1))
    return joined("cat", [ones, input], dim, new=False).narrow(dim, 0, input.shape[dim]).cumprod(dim)


def _jvp(result: Tensor, tangent_of: TangentOf, x: Tensor, kind: Kind, dim: int, dtype: dtypes.dtype) -> Tensor:
    if kind == "prod":
        return by_transposing(result, tangent_of, _vjp(result, x, kind, dim, dtype))
    return scanned(kind, or_zeros(tangent_of(x), x), dim, dtype)


SCAN = Primitive("scan", shape=_shape, forward=_forward, vjp=_vjp, jvp=_jvp)
