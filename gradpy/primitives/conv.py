"""Conv: one of the three passes of a convolution. They are each other's gradients, to every order."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.backends.array import Array
from gradpy.backends.base import Backend, ConvPass
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.core.window import Window
from gradpy.engine.transforms import live
from gradpy.primitives.batching import is_batched, merged
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.concat import joined
from gradpy.primitives.copy import dense
from gradpy.primitives.jvps import TangentOf, bilinear, total
from gradpy.primitives.pairs import as_pairs, from_pairs
from gradpy.primitives.record import Rule


class Geometry(NamedTuple):
    """The shapes in `y = conv(x, w)`."""

    x: Shape
    w: Shape
    y: Shape
    window: Window
    groups: int


def convolve(x: Tensor, w: Tensor, geometry: Geometry, bias: Tensor | None = None) -> Tensor:
    return _pass("convolution", "forward", x, w, bias, geometry)


def conv_input_grad(y: Tensor, w: Tensor, geometry: Geometry, bias: Tensor | None = None) -> Tensor:
    """This is also the transposed convolution, which is why it takes a bias."""
    return _pass("convolution_input_grad", "input_grad", y, w, bias, geometry)


def conv_weight_grad(y: Tensor, x: Tensor, geometry: Geometry) -> Tensor:
    return _pass("convolution_weight_grad", "weight_grad", y, x, None, geometry)


def _pass(op: str, which: ConvPass, a: Tensor, b: Tensor, bias: Tensor | None, geometry: Geometry) -> Tensor:
    if not a._array.layout.dtype.is_complex:
        return bind(CONV, op, backend_of(a), which, a, b, bias, geometry)
    # Each pass is linear in both operands, so four real ones make a complex one.
    (x, y), (u, v) = (as_pairs(each).movedim(-1, 0).contiguous() for each in (a, b))
    level, rise = (None, None) if bias is None else as_pairs(bias).unbind(-1)
    real = _pass(op, which, x, u, level, geometry) - _pass(op, which, y, v, None, geometry)
    imag = _pass(op, which, x, v, rise, geometry) + _pass(op, which, y, u, None, geometry)
    return standalone(from_pairs(joined("stack", [real, imag], real.ndim, new=True)))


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
    if live and which == "forward" and not is_batched(b):
        of_b = _pooled_weight_grad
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


def _pooled_weight_grad(y: Tensor, x: Tensor, geometry: Geometry) -> Tensor:
    """For one weight that the samples of a `vmap` shared."""
    y, x = merged(y, x)
    return conv_weight_grad(y, x, geometry._replace(x=tuple(x.shape), y=tuple(y.shape)))


def _jvp(
    result: Tensor,
    tangent_of: TangentOf,
    which: ConvPass,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    geometry: Geometry,
) -> Tensor | None:
    products = bilinear(lambda x, y: _pass("convolution", which, x, y, None, geometry), tangent_of, a, b)
    return total(products, None if (shift := tangent_of(bias)) is None else shift[:, None, None])


CONV = Primitive("conv", shape=_shape, forward=_forward, vjp=_vjp, jvp=_jvp)
