"""Permute: a view with the dimensions in another order."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core.layout import Layout, inverse
from gradpy.primitives.bind import Primitive, alias, bind
from gradpy.primitives.record import Rule


def permuted(x: Tensor, order: Sequence[int]) -> Tensor:
    return bind(PERMUTE, "permute", x._array.storage.backend, x, order)


def _shape(x: Tensor, order: Sequence[int]) -> Layout:
    return x._array.layout.permute(order)


def _vjp(result: Tensor, x: Tensor, order: Sequence[int]) -> list[Rule]:
    return [(x, permuted, inverse(order))]


PERMUTE = Primitive("permute", shape=_shape, make=alias, vjp=_vjp)
