"""Joins traces that differ only in their constants into one graph, which computes those from its tensors' shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradpy.core import dtypes
from gradpy.onnx import solving
from gradpy.onnx.errors import OnnxExporterError
from gradpy.onnx.graph import Graph, Value, needed_by
from gradpy.onnx.runs import Trace
from gradpy.onnx.solving import Column, Size, Term

_POOLS = ("MaxPool", "AveragePool")  # whose window may be the whole image, whatever its size
_MOST_NUMBERS = 16  # in a constant that changes


class UnsolvedError(OnnxExporterError):
    """A number changes with the sizes in a way that no formula was found for."""


def structure(trace: Trace) -> tuple[Any, ...]:
    """All of a trace but the elements of its constants."""
    places = {value: place for place, value in enumerate(trace.values)} | {None: -1}
    return tuple((x.op, x.dtype, *[places[each] for each in x.inputs], _settings(x)) for x in trace.values)


def _settings(x: Value) -> object:
    if x.op in ("Reshape", "Expand"):
        return x.attributes, x.inputs[1].shape  # type: ignore[union-attr]  # the rank
    return None if x.op in _POOLS else x.attributes


class Merger:
    """`trace` is the one graph. `rounds` says that it has formulas that need more traces to be trusted."""

    def __init__(self, traces: Sequence[Trace], opset: int) -> None:
        self.rounds = False
        self._g, self._first = Graph(opset), traces[0]
        self._rows = {row[0]: row for row in zip(*[each.values for each in traces])}
        self._new: dict[Value, Value] = {}
        self._holders: dict[Column, tuple[Value, int]] = {}  # the latest tensor that has each size, and where
        self._formulas: dict[Column, Any] = {}
        self._computed: dict[tuple[Any, ...], Value] = {}
        for value in sorted(self._rows, key=lambda each: each.number):  # as the model saw their sizes
            if value.op != "Constant":
                self._g.origin = value.origin
                self._new[value] = self._merged(value)
                for column, holder in self._sizes(value).items():
                    self._holders.pop(column, None)
                    self._holders[column] = holder
        inputs, outputs = ([self._new[x] for x in each] for each in (self._first.inputs, self._first.outputs))
        self.trace = self._first._replace(inputs=inputs, outputs=outputs, values=needed_by([*inputs, *outputs]))

    def columns(self, value: Value) -> list[Column]:
        """Each size of a value of the first trace."""
        row = self._rows[value]
        if not all(each.shaped and each.rank == value.rank for each in row):
            return []
        return list(zip(*[each.shape for each in row]))

    def _sizes(self, value: Value | None) -> dict[Column, tuple[Value, int]]:
        """Those that change."""
        if value is None or value not in self._new:
            return {}
        return {each: (self._new[value], dim) for dim, each in enumerate(self.columns(value)) if len(set(each)) > 1}

    def _merged(self, value: Value) -> Value:
        g, row, op, attributes = self._g, self._rows[value], value.op, value.attributes
        if op in ("Reshape", "Expand"):
            source: Any = value.inputs[0]
            if (columns := self.columns(value)) and columns == self.columns(source):
                return self._input(value, source)
        if any(each.attributes != attributes for each in row):
            if value.data or not all(map(_is_global, row)):
                raise UnsolvedError(f"the window of {value.origin} changes with the sizes")
            op, attributes = f"Global{op}", {}
        result = g.op(
            op, *[each and self._input(value, each) for each in value.inputs], dtype=value.dtype, **attributes
        )
        result.data, result.shape = value.data, value.shape
        return result

    def _input(self, user: Value, value: Value) -> Value:
        if value.op != "Constant":
            return self._new[value]
        g, arrays = self._g, [each.data for each in self._rows[value]]
        if all(each.shape == value.shape and each.tobytes() == value.data.tobytes() for each in arrays[1:]):
            if value not in self._new:
                self._new[value] = g.constant(value.data, value.dtype)
            return self._new[value]
        if value.data.size > _MOST_NUMBERS or any(each.shape != value.shape for each in arrays):
            raise UnsolvedError(f"{user.origin} uses a table that is computed outside the graph, from the sizes")
        columns: list[Column] = [tuple(each) for each in np.stack([x.ravel() for x in arrays], 1).tolist()]
        changing = [place for place, each in enumerate(columns) if len(set(each)) > 1]
        holders = self._in_reach(user)
        if user.op == "Reshape" and value is user.inputs[1] and min(map(min, columns)) > 0:
            hardest = max(changing, key=lambda place: (columns[place] not in holders, place))
            columns[hardest] = (-1,)
            if len(changing) == 1:
                return g.constant([each[0] for each in columns])
        parts = [self._number(each, value.dtype, holders, user) for each in columns]
        joined = g.op("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]
        return joined if value.rank == 1 else g.reshape(joined, value.shape)

    def _in_reach(self, user: Value) -> dict[Column, tuple[Value, int]]:
        """The sizes that a formula may use, likeliest first."""
        found: dict[Column, tuple[Value, int]] = {}
        for each in *map(self._sizes, (*user.inputs, *self._first.inputs)), dict(reversed(self._holders.items())):
            for column, holder in each.items():
                found.setdefault(column, holder)
        return found

    def _number(self, column: Column, dtype: dtypes.dtype, holders: dict[Column, Any], user: Value) -> Value:
        """A vector of one element."""
        if len(set(column)) == 1:
            return self._g.constant(column[:1], dtype)
        if dtype is dtypes.bool_:
            raise UnsolvedError(f"{user.origin} uses a truth value that changes with the sizes")
        if all(float(each).is_integer() and abs(each) < 2**24 for each in column):
            column = tuple(map(int, column))
        formula = (
            Size(column) if column in holders else self._formulas.get(column) or solving.solved(column, list(holders))
        )
        if formula is None:
            raise UnsolvedError(f"{user.origin} uses a number that changes with the sizes by no known formula")
        self._formulas[column] = formula
        self.rounds |= solving.rounds(formula)
        kind = dtypes.float64 if solving.has_floats(formula) else dtypes.int64
        return self._g.cast(self._evaluated(formula, kind, holders), dtype)

    def _evaluated(self, formula: Any, dtype: dtypes.dtype, holders: dict[Column, Any]) -> Value:
        g = self._g
        if isinstance(formula, Size):
            tensor, dim = key = holders[formula.column]
            if key not in self._computed:
                if (tensor,) not in self._computed:
                    self._computed[tensor,] = g.op("Shape", tensor, dtype=dtypes.int64)
                self._computed[key] = g.op("Gather", self._computed[tensor,], g.constant([dim]))
            return g.cast(self._computed[key], dtype)
        if not isinstance(formula, Term):
            return g.constant([formula], dtype)
        return g.op(formula.op, *[self._evaluated(each, dtype, holders) for each in formula.args])


def _is_global(pool: Value) -> bool:
    window, images = pool.attributes, pool.inputs[0]
    return bool(images and window["kernel_shape"] == images.shape[2:] and not any(window["pads"]))
