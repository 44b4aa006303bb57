"""Turns one row of a table of formulas into a public function and its in-place form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gradpy.backends.cpu import CPU
from gradpy.formula.formula import Formula, Kind
from gradpy.ops.base import Tensor, op, wrap
from gradpy.ops.elementwise import Operand, apply, apply_

Unary = Callable[[Tensor], Tensor]
Binary = Callable[[Tensor, Operand], Tensor]

_OPERANDS = (Tensor, float, int, np.number, np.bool_)


def _named(function: Any, name: str, doc: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return op(function)


def unary(name: str, body: Callable[..., Any], kind: Kind, doc: str) -> tuple[Unary, Unary]:
    formula = Formula(name, body, 1, kind)
    return (
        _named(lambda input: apply(formula, input), name, doc),
        _named(lambda input: apply_(formula, input), f"{name}_", f"In-place `{name}`."),
    )


def binary(name: str, body: Callable[..., Any], kind: Kind, doc: str) -> tuple[Binary, Binary]:
    formula = Formula(name, body, 2, kind)
    return (
        _named(lambda input, other: apply(formula, input, other), name, doc),
        _named(lambda input, other: apply_(formula, input, other), f"{name}_", f"In-place `{name}`."),
    )


def operator(function: Callable[..., Tensor], reflected: bool = False) -> Binary:
    """A Python operator. It declines what is no tensor, array or number, so that the other side may try."""
    function = getattr(function, "__wrapped__", function)

    def call(tensor: Tensor, other: Any) -> Tensor:
        if not isinstance(other, _OPERANDS):
            if not isinstance(other, np.ndarray):
                return NotImplemented
            other = wrap(CPU.upload(other))
        return function(other, tensor) if reflected else function(tensor, other)

    call.__doc__ = function.__doc__
    return call
