"""Reshape: a view of all the elements, in their order, in another shape."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape
from gradpy.primitives.bind import Primitive, alias, bind
from gradpy.primitives.record import Rule


def reshaped(x: Tensor, shape: Shape) -> Tensor:
    """A view if strides can describe it, and otherwise a copy."""
    layout = x._array.layout.reshape(shape)
    return standalone(reshaped(x.contiguous(), shape)) if layout is None else reshaped_view(x, layout)


def reshaped_view(x: Tensor, layout: Layout, op: str = "view") -> Tensor:
    return bind(RESHAPE, op, x._array.storage.backend, x, layout)


def operand_view(x: Tensor, shape: Shape) -> Tensor:
    """A weight in the shape that a primitive needs. Saving it is saving `x`, whose new `.data` it then follows."""
    view = reshaped(x, shape)
    view._stands_for = x
    return view


def _vjp(result: Tensor, x: Tensor, layout: Layout) -> list[Rule]:
    return [(x, reshaped, x._array.layout.shape)]


RESHAPE = Primitive("reshape", shape=lambda x, layout: layout, make=alias, vjp=_vjp)

Tensor._alias = lambda x: reshaped_view(x, x._array.layout, "alias")
