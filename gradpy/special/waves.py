"""Bessel and Airy functions."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.special import bessel
from gradpy.ops.special import special_call
from gradpy.primitives.pointwise import apply

__all__ = [
    "airy_ai", "bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "i0e", "i1", "i1e", "modified_bessel_k0",
    "modified_bessel_k1", "scaled_modified_bessel_k0", "scaled_modified_bessel_k1", "spherical_bessel_j0",
]  # fmt: skip


@overridable
def bessel_j0(input: Tensor) -> Tensor:
    """Return the Bessel function of the first kind, of order 0."""
    return apply(*special_call("bessel_j0", bessel.bessel_j, (0,), input))


@overridable
def bessel_j1(input: Tensor) -> Tensor:
    """Return the Bessel function of the first kind, of order 1."""
    return apply(*special_call("bessel_j1", bessel.bessel_j, (1,), input))


@overridable
def bessel_y0(input: Tensor) -> Tensor:
    """Return the Bessel function of the second kind, of order 0."""
    return apply(*special_call("bessel_y0", bessel.bessel_y, (0,), input))


@overridable
def bessel_y1(input: Tensor) -> Tensor:
    """Return the Bessel function of the second kind, of order 1."""
    return apply(*special_call("bessel_y1", bessel.bessel_y, (1,), input))


@overridable
def i1(input: Tensor) -> Tensor:
    """Return the modified Bessel function of the first kind, of order 1."""
    return apply(*special_call("i1", bessel.bessel_i, (1, False), input))


@overridable
def i0e(input: Tensor) -> Tensor:
    """Return `i0(x) * exp(-abs(x))`, which does not overflow."""
    return apply(*special_call("i0e", bessel.bessel_i, (0, True), input))


@overridable
def i1e(input: Tensor) -> Tensor:
    """Return `i1(x) * exp(-abs(x))`, which does not overflow."""
    return apply(*special_call("i1e", bessel.bessel_i, (1, True), input))


@overridable
def modified_bessel_k0(input: Tensor) -> Tensor:
    """Return the modified Bessel function of the second kind, of order 0."""
    return apply(*special_call("modified_bessel_k0", bessel.bessel_k, (0, False), input))


@overridable
def modified_bessel_k1(input: Tensor) -> Tensor:
    """Return the modified Bessel function of the second kind, of order 1."""
    return apply(*special_call("modified_bessel_k1", bessel.bessel_k, (1, False), input))


@overridable
def scaled_modified_bessel_k0(input: Tensor) -> Tensor:
    """Return `modified_bessel_k0(x) * exp(x)`, which does not underflow."""
    return apply(*special_call("scaled_modified_bessel_k0", bessel.bessel_k, (0, True), input))


@overridable
def scaled_modified_bessel_k1(input: Tensor) -> Tensor:
    """Return `modified_bessel_k1(x) * exp(x)`, which does not underflow."""
    return apply(*special_call("scaled_modified_bessel_k1", bessel.bessel_k, (1, True), input))


@overridable
def airy_ai(input: Tensor) -> Tensor:
    """Return Airy's function of the first kind."""
    return apply(*special_call("airy_ai", bessel.airy_ai, (False,), input))


def _spherical(eps: float, x: Expr) -> Expr:
    return s.where(s.isinf(x), 0, bessel.sine_ratio(eps, x, s.sin(x)))


@overridable
def spherical_bessel_j0(input: Tensor) -> Tensor:
    """Return `sin(x) / x`, which is 1 at 0."""
    return apply(*special_call("spherical_bessel_j0", _spherical, (), input))
