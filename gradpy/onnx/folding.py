"""Rearranges weights once, so that the graph need not at each run."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any

import numpy as np

from gradpy.core import dtypes
from gradpy.onnx.graph import needed_by
from gradpy.onnx.runs import Trace

_SMALL = 4096  # elements, which may be stored twice

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Transpose": lambda x, perm: x.transpose(perm),
    "Reshape": lambda x, shape, allowzero=0: x.reshape(shape),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "Expand": lambda x, shape: np.broadcast_to(x, shape),
    "Gather": lambda x, index, axis=0: x.take(index, axis),
    "Slice": lambda x, start, end, dim, step: x[(slice(None),) * dim[0] + (slice(start[0], end[0], step[0]),)],
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Cast": lambda x, to: dtypes.converted(x, to),
}


def folded(trace: Trace) -> Trace:
    """The file does not grow by it: a weight that has several users stays as it is."""
    users = collections.Counter(each for value in trace.values for each in value.inputs)
    for value in trace.values:
        inputs: Any = value.inputs
        if value.op in _FUNCTIONS and all(each.op == "Constant" for each in inputs):
            with np.errstate(all="ignore"):
                data = np.asarray(_FUNCTIONS[value.op](*[each.data for each in inputs], **value.attributes))
            if data.size <= _SMALL or data.nbytes <= sum(each.data.nbytes for each in inputs if users[each] == 1):
                name = inputs[0].attributes.get("name")
                value.attributes = {"name": f"{name}.{value.op}"} if name else {}
                value.op, value.inputs, value.data = "Constant", (), data
    return trace._replace(values=needed_by([*trace.inputs, *trace.outputs]))
