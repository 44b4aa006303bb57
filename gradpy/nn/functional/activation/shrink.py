"""Activations that remove small values."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.nn.functional.activation.gates import activate
from gradpy.primitives.pointwise import as_element, number

__all__ = ["hardshrink", "softshrink", "tanhshrink", "threshold", "threshold_"]


_THRESHOLD = Formula("threshold", lambda a, limit, value: s.where(a <= limit, value, a), 3, "numeric")
_HARDSHRINK = Formula("hardshrink", lambda a, size: s.where(s.abs(a) <= size, 0, a), 2, "floating")
_SOFTSHRINK = Formula("softshrink", lambda a, size: s.where(s.abs(a) <= size, 0, a - size * s.sign(a)), 2, "floating")
_TANHSHRINK = Formula("tanhshrink", lambda a: a - s.tanh(a), 1, "to_float")


@overridable
def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Replace each element that is not above `threshold` with `value`."""
    settings = (as_element(number("threshold", each), input.dtype) for each in (threshold, value))
    return activate(_THRESHOLD, input, *settings, inplace=inplace)


_threshold = threshold  # a name that the parameter does not hide


@overridable
def threshold_(input: Tensor, threshold: float, value: float) -> Tensor:
    """In-place `threshold`."""
    return _threshold(input, threshold, value, True)


@overridable
def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Zero each element that is within `lambd` of zero."""
    return activate(_HARDSHRINK, input, lambd)


@overridable
def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Move each element toward zero by `lambd`, but not past it."""
    if lambd < 0:
        raise RuntimeError(f"softshrink: lambd cannot be negative, got {lambd}")
    return activate(_SOFTSHRINK, input, lambd)


@overridable
def tanhshrink(input: Tensor) -> Tensor:
    """Return `x - tanh(x)` for each element."""
    return activate(_TANHSHRINK, input)
