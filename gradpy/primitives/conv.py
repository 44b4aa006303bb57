"""Conv: one of the three passes of a convolution. They are each other's gradients, to every order."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend, ConvPass
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.core.window import Window
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.record import Rule


class Geometry(NamedTuple):
    """The shapes in `y = conv(x, w)`."""

    x: Shape
    w: Shape
    y: Shape
    window: Window
    groups: int


def convolve(x: Tensor, w: Tensor, geometry: Geometry, bias: Tensor | None = None) -> Tensor:
    return bind(CONV, "convolution", backend_of(x), "forward", x, w, bias, geometry)


def conv_input_grad(y: Tensor, w: Tensor, geometry: Geometry, bias: Tensor | None = None) -> Tensor:
    """This is also the transposed convolution, which is why it takes a bias."""
    return bind(CONV, "convolution_input_grad", backend_of(y), "input_grad", y, w, bias, geometry)


def conv_weight_grad(y: Tensor, x: Tensor, geometry: Geometry) -> Tensor:
    return bind(CONV, "convolution_weight_grad", backend_of(y), "weight_grad", y, x, None, geometry)


def _shape(which: ConvPass, a: Tensor, b: Tensor, bias: Tensor | None, geometry: Geometry) -> Layout:
    return contiguous(
        a.dtype, geometry.y if which == "forward" else geometry.x if which == "input_grad" else geometry.w
    )


def _forward(
    backend: Backend, out: Array, which: ConvPass, a: Tensor, b: Tensor, bias: Tensor | None, geometry: Geometry
) -> None:
    first, second = dense(a), dense(b)
    arrays = {"forward": (first, second, out), "input_grad": (out, second, first), "weight_grad": (second, out, first)}
    backend.conv(which, *arrays[which], None if bias is None else dense(bias), geometry.window, geometry.groups)


def _vjp(result: Tensor, which: ConvPass, a: Tensor, b: Tensor, bias: Tensor | None, geometry: Geometry) -> list[Rule]:
    of_a, of_b = _GRADIENTS[which]
    return [(a, of_a, b, geometry), (b, of_b, a, geometry), (bias, _bias_grad)]


# For each pass, the gradient of each operand, from the result's gradient and the other operand.
_GRADIENTS: dict[ConvPass, tuple[Callable[..., Tensor], Callable[..., Tensor]]] = {
    "forward": (conv_input_grad, conv_weight_grad),
    "input_grad": (convolve, lambda g, y, geometry: conv_weight_grad(y, g, geometry)),
    "weight_grad": (
        lambda g, x, geometry: convolve(x, g, geometry),
        lambda g, y, geometry: conv_input_grad(y, g, geometry),
    ),
}


def _bias_grad(grad: Tensor) -> Tensor:
    return grad.sum((0, 2, 3))


CONV = Primitive("conv", shape=_shape, forward=_forward, vjp=_vjp)
