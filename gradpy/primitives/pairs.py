"""Pairs: complex numbers viewed as a last dimension of two real ones, and back. Each is the other's gradient."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core import formats
from gradpy.primitives.bind import Primitive, alias, backend_of, bind


def as_pairs(z: Tensor) -> Tensor:
    return bind(AS_PAIRS, "view_as_real", backend_of(z), z)


def from_pairs(x: Tensor) -> Tensor:
    """A view if the pairs lie as complex numbers do, and otherwise a copy."""
    if x._array.layout.as_complex() is None:
        x = x.clone(memory_format=formats.contiguous_format)
    return bind(FROM_PAIRS, "view_as_complex", backend_of(x), x)


AS_PAIRS = Primitive(
    "view_as_real", shape=lambda z: z._array.layout.as_real(), make=alias, vjp=lambda result, z: [(z, from_pairs)]
)
FROM_PAIRS = Primitive(
    "view_as_complex", shape=lambda x: x._array.layout.as_complex(), make=alias, vjp=lambda result, x: [(x, as_pairs)]
)
