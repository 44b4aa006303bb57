"""Turns views and writes in place into values that never change, which are all that ONNX has."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from gradpy.core.layout import Layout
from gradpy.onnx.graph import Graph, UntranslatableError, Value, shaped


class View(NamedTuple):
    """How to get a view's value from its parent's, in any dtype, and the reverse if it has each element once."""

    read: Callable[[Value], Value]
    undo: Callable[[Value], Value] | None = None


class Alias:
    """What an array holds at this point of a trace. Its `root` holds the value that all the views come from."""

    def __init__(self, layout: Layout, value: Value | None, parent: Alias | None = None, view: View | None = None):
        self.layout, self.parent, self.view = layout, parent, view
        self.root: Alias = parent.root if parent else self
        self.written = True  # of a root: whether its elements mean anything yet
        self._value = value and shaped(value, layout.shape)
        self._source = self._value  # the root's value when this one's was worked out

    @property
    def varies(self) -> bool:
        assert self.root._value
        return self.root._value.varies

    def value(self, g: Graph) -> Value:
        if not self.root.written and self.layout.numel:
            return shaped(
                g.impossible("reads memory that no traced op wrote", self.layout.dtype, True), self.layout.shape
            )
        if self.parent and (self._value is None or self._source is not self.root._value):
            self._value, self._source = self._viewed(g, self.parent.value(g)), self.root._value
        assert self._value
        return self._value

    def write(self, g: Graph, value: Value) -> None:
        """Replace the elements, as every other view of the same root then shows."""
        chain, root = self._chain(), self.root
        whole = shaped(value, self.layout.shape)
        root.written = True
        if all(each.view and each.view.undo for each in chain):
            for each in chain:
                whole = each.view.undo(whole)  # type: ignore[union-attr, misc]
        else:
            places = g.reshape(g.range(math.prod(root.layout.shape)), root.layout.shape)
            for each in reversed(chain):
                places = each._viewed(g, places)
            flat = [g.reshape(each, (-1,)) for each in (root.value(g), places, value)]
            whole = g.reshape(g.op("ScatterElements", *flat), root.layout.shape)
        root._value = shaped(whole, root.layout.shape)
        self._value, self._source = value, root._value

    def _chain(self) -> list[Alias]:
        return [self, *self.parent._chain()] if self.parent else []

    def _viewed(self, g: Graph, parent: Value) -> Value:
        assert self.view
        try:
            result = self.view.read(parent)
        except UntranslatableError as error:
            result = g.impossible(str(error), self.layout.dtype, parent.varies, parent)
        return shaped(result, self.layout.shape)
