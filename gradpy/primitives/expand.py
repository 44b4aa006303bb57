"""Expand: a view that repeats dimensions of size 1, and adds new ones in front."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape
from gradpy.primitives.bind import Primitive, alias, bind
from gradpy.primitives.record import Rule, unchanged


def expanded(x: Tensor, shape: Shape) -> Tensor:
    return bind(EXPAND, "expand", x._array.storage.backend, x, shape)


def _shape(x: Tensor, shape: Shape) -> Layout:
    return x._array.layout.expand(shape)


def _vjp(result: Tensor, x: Tensor, shape: Shape) -> list[Rule]:
    return [(x, unchanged)]  # the walk sums over what was broadcast


EXPAND = Primitive("expand", shape=_shape, make=alias, vjp=_vjp)
