"""Softmax, or its logarithm, along a dimension. Its gradient has a kernel too."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.batching import on_stacks
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.jvps import TangentOf, or_zeros
from gradpy.primitives.record import Rule


def softmax_of(x: Tensor, dim: int, log: bool) -> Tensor:
    return bind(SOFTMAX, "log_softmax" if log else "softmax", backend_of(x), x, dim, log)


def _fits(backend: Backend, x: Tensor, *rest: object) -> bool:
    return bool(backend.fused and backend.fused.can_bind(x._array.layout, x._array.layout))


def _shape(x: Tensor, *rest: object) -> Layout:
    return contiguous(x.dtype, x._array.layout.shape)


def _forward(backend: Any, out: Array, x: Tensor, dim: int, log: bool) -> None:
    backend.fused.softmax(log, dense(x).around(dim), out.around(dim))


def _composed(x: Tensor, dim: int, log: bool) -> Tensor:
    if x.dtype._narrow_float:
        return _composed(x.float(), dim, log).to(x.dtype)
    x = x.contiguous()
    shifted = x - x.amax(dim, True) if x.numel() else x
    powers = shifted.exp()
    return shifted - powers.sum(dim, True).log() if log else powers / powers.sum(dim, True)


def _vjp(result: Tensor, x: Tensor, dim: int, log: bool) -> list[Rule]:
    return [(x, _gradient, result, dim, log)]


def _jvp(result: Tensor, tangent_of: TangentOf, x: Tensor, dim: int, log: bool) -> Tensor:
    tangent = or_zeros(tangent_of(x), x)
    return tangent - (result.exp() * tangent).sum(dim, True) if log else _gradient(tangent, result, dim, log)


SOFTMAX = Primitive(
    "softmax",
    shape=_shape,
    forward=_forward,
    vjp=_vjp,
    jvp=_jvp,
    batch=on_stacks(lambda size, x, dim, log: softmax_of(x, dim + 1, log)),
    fallback=_composed,
    fits=_fits,
    always_vjp=True,
)


def _gradient(grad: Tensor, result: Tensor, dim: int, log: bool) -> Tensor:
    return bind(SOFTMAX_GRAD, "softmax_backward", backend_of(grad), grad, dim, log, result)


def _grad_fits(backend: Backend, grad: Tensor, dim: int, log: bool, result: Tensor) -> bool:
    if not backend.fused or tracked(grad, result):  # a second derivative needs the composed form
        return False
    return backend.fused.can_bind(*[result._array.layout] * 3)


def _grad_forward(backend: Any, out: Array, grad: Tensor, dim: int, log: bool, result: Tensor) -> None:
    backend.fused.softmax_grad(log, dense(grad).around(dim), dense(result).around(dim), out.around(dim))


def _grad_composed(grad: Tensor, dim: int, log: bool, result: Tensor) -> Tensor:
    if result.dtype._narrow_float:
        grad, result = grad.float(), result.float()
    return grad - result.exp() * grad.sum(dim, True) if log else result * (grad - (grad * result).sum(dim, True))


SOFTMAX_GRAD = Primitive("softmax_grad", shape=_shape, forward=_grad_forward, fallback=_grad_composed, fits=_grad_fits)
