"""View: any part of a tensor, such as a slice, a diagonal or sliding windows. It may repeat elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, alias, bind
from gradpy.primitives.record import Rule
from gradpy.primitives.relayout import relayout

Change = Callable[[Layout], Layout]


class Steps(list[tuple[Any, ...]]):
    """A change that an exporter can read: each step is a function of a layout, and its other arguments."""

    def __call__(self, layout: Layout) -> Layout:
        for change, *arguments in self:
            layout = change(layout, *arguments)
        return layout


def sliced(layout: Layout, dim: int, picked: range, written: slice) -> Layout:
    """The step for a slice, which keeps it as it was `written`: at another size, that picks another range."""
    return layout.slice(dim, picked.start, len(picked), picked.step)


def view_by(op: str, x: Tensor, change: Change) -> Tensor:
    """The view that `change` makes of the layout of `x`."""
    return bind(VIEW, op, x._array.storage.backend, x, change)


def _shape(x: Tensor, change: Change) -> Layout:
    return change(x._array.layout)


def _vjp(result: Tensor, x: Tensor, change: Change) -> list[Rule]:
    return [(x, _unview, change, x._array.layout)]


def _unview(grad: Tensor, change: Change, layout: Layout) -> Tensor:
    whole = contiguous(layout.dtype, layout.shape)  # whatever the base's order: hooks call `view` on it
    return relayout(grad, change(whole), whole)


VIEW = Primitive("view", shape=_shape, make=alias, vjp=_vjp)
