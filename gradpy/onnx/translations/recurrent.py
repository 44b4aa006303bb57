"""Recurrent layers, as one operator for each layer and direction, which takes any number of steps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gradpy.core.layout import Layout
from gradpy.onnx.graph import Graph, UntranslatableError, Value
from gradpy.onnx.translations.products import operands
from gradpy.primitives.bind import Primitive
from gradpy.primitives.recurrence import RECURRENCE, Run

# For each cell: the operator, its attributes, and where gradpy has each of its gates.
_CELLS: dict[str, tuple[str, dict[str, Any], list[int]]] = {
    "lstm": ("LSTM", {}, [0, 3, 1, 2]),
    "gru": ("GRU", {"linear_before_reset": 1}, [1, 0, 2]),
    "rnn_tanh": ("RNN", {"activations": ["Tanh"]}, [0]),
    "rnn_relu": ("RNN", {"activations": ["Relu"]}, [0]),
}


def _unprojected(g: Graph, projected: Value) -> tuple[Value | None, ...]:
    """The input, weight and bias that gave the input's share of the gates, which ONNX's operators compute too."""
    product = projected.inputs[0] if projected.op == "Cast" else projected
    if product and product.op == "Gemm" and product.attributes == {"transA": 0, "transB": 1}:
        return (*product.inputs, None)[:3]
    return projected, g.constant(np.eye(projected.shape[1]), projected.dtype), None


def _recurrence(
    g: Graph, out: Layout, run: Run, projected: Value, hidden: Value, carried: Value, weight: Value, bias: Value | None
) -> list[Value]:
    size = carried.shape[1]
    if hidden.shape[1] != size:
        raise UntranslatableError("has no translation with a proj_size")
    op, attributes, order = _CELLS[run.cell.forward.name]
    x, first_weight, first_bias = _unprojected(g, projected)
    zeros = g.constant(np.zeros(len(order) * size), out.dtype)
    x, hidden, carried, *weights = operands(
        g, out, x, hidden, carried, first_weight, weight, first_bias or zeros, bias or zeros
    )
    rows = np.arange(len(order) * size).reshape(-1, size)[order].ravel()
    w, r, *biases = (g.along("Unsqueeze", g.op("Gather", each, g.constant(rows)), [0]) for each in weights)
    state = [g.along("Unsqueeze", each, [0]) for each in ((hidden, carried) if op == "LSTM" else (hidden,))]
    inputs = (g.reshape(x, (run.steps, run.batch, x.shape[1])), w, r, g.op("Concat", *biases, axis=1), None, *state)
    direction, types = "reverse" if run.reverse else "forward", [x.dtype] * (1 + len(state))
    output, *last = g.several(op, types, *inputs, hidden_size=size, direction=direction, **attributes)
    return [g.reshape(output, out.shape), g.reshape(last[-1], carried.shape)]


PRIMITIVES: dict[Primitive, Callable[..., Any]] = {RECURRENCE: _recurrence}
