"""The graph of one run of a model, in ONNX's operators. Every size in it is a number, held by a small constant."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradpy.core import dtypes
from gradpy.core.shapes import Shape

END = 2**63 - 1  # of a slice, however long the dimension is

# The opset from which these take their axes as an input.
_AXES_AS_INPUT = {"Squeeze": 13, "Unsqueeze": 13, "ReduceSum": 13}


@dataclass(eq=False, slots=True)
class Value:
    """An operator's result. These are not ONNX's:

    - "Input" is an input of the graph.
    - "Weight" has a parameter or a buffer as its `data`, and "Constant" a NumPy array.
    - "Result" is one of the results of its only input, an operator that has several.
    """

    op: str
    inputs: tuple[Value | None, ...]
    attributes: dict[str, Any]
    dtype: dtypes.dtype
    number: int  # in the order of making
    origin: str  # the op and the line that it serves
    varies: bool  # with the elements of the inputs, or at random
    problem: str  # why it cannot be exported. That matters only if an output needs it.
    shape: Shape = ()
    shaped: bool = False  # whether `shape` is known, as it is for the value of a tensor
    data: Any = field(default=None, repr=False)

    @property
    def rank(self) -> int:
        return len(self.shape)


class UntranslatableError(Exception):
    """Raised by a translation. The message completes a sentence that starts with the op's name."""


class Graph:
    """Makes values. What it makes must depend on sizes only through constants, or they could not be dynamic."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.origin = ""
        self._numbers = itertools.count()

    def op(self, op: str, *inputs: Value | None, dtype: dtypes.dtype | None = None, **attributes: Any) -> Value:
        """The result's dtype is by default that of the first input."""
        given = [each for each in inputs if each is not None]
        varies = any(each.varies for each in given) or op.startswith(("Random", "Input"))
        problem = next((each.problem for each in given if each.problem), "")
        dtype = dtype or given[0].dtype
        if dtype.is_complex and not problem:
            problem = f"{self.origin} computes with complex numbers, which ONNX's operators lack"
        return Value(op, inputs, attributes, dtype, next(self._numbers), self.origin, varies, problem)

    def several(self, op: str, types: Sequence[dtypes.dtype], *inputs: Value | None, **attributes: Any) -> list[Value]:
        whole = self.op(op, *inputs, **attributes)
        whole.data = len(types)
        return [self.op("Result", whole, dtype=dtype, index=index) for index, dtype in enumerate(types)]

    def impossible(self, why: str, dtype: dtypes.dtype, varies: bool, *sources: Value) -> Value:
        """The first op that had no translation keeps the blame."""
        problem = next((each.problem for each in sources if each.problem), f"{self.origin} {why}")
        return Value("", (), {}, dtype, next(self._numbers), self.origin, varies, problem)

    def require(self, opset: int) -> None:
        if self.opset < opset:
            raise UntranslatableError(f"needs an opset_version of at least {opset}")

    def constant(self, values: Any, dtype: dtypes.dtype = dtypes.int64) -> Value:
        result = self.op("Constant", dtype=dtype)
        result.data = dtypes.converted(np.asarray(values), dtype)
        return shaped(result, result.data.shape)

    def cast(self, x: Value, dtype: dtypes.dtype) -> Value:
        if x.dtype is dtype:
            return x
        result = self.op("Cast", x, dtype=dtype, to=dtype)
        return shaped(result, x.shape) if x.shaped else result

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        while x.op == "Reshape":
            x = x.inputs[0]  # type: ignore[assignment]
        if 0 in shape:
            self.require(14)
        zeros: dict[str, Any] = {"allowzero": 1} if 0 in shape else {}
        result = self.op("Reshape", x, self.constant(shape), **zeros)
        return result if -1 in shape else shaped(result, shape)

    def expand(self, x: Value, shape: Sequence[int]) -> Value:
        return shaped(self.op("Expand", x, self.constant(shape)), shape)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return x
        result = self.op("Transpose", x, perm=list(order))
        return shaped(result, [x.shape[dim] for dim in order]) if x.shaped else result

    def slice(self, x: Value, dim: int, start: int, end: int, step: int = 1) -> Value:
        return self.op("Slice", x, *[self.constant([each]) for each in (start, end, dim, step)])

    def along(self, op: str, x: Value, axes: Sequence[int], **attributes: Any) -> Value:
        """An operator that takes axes."""
        if self.opset >= _AXES_AS_INPUT.get(op, 18):
            return self.op(op, x, self.constant(axes), **attributes)
        return self.op(op, x, axes=list(axes), **attributes)

    def range(self, count: int) -> Value:
        return shaped(self.op("Range", self.constant(0), self.constant(count), self.constant(1)), (count,))

    def filled(self, shape: Shape, value: Any, dtype: dtypes.dtype) -> Value:
        element = self.cast(self.constant(value, dtype._compute if dtype._narrow_float else dtype), dtype)
        return self.expand(element, shape) if shape else element

    def addresses(self, shape: Shape, strides: Sequence[int], start: int = 0) -> Value:
        """Element `i` is `start + sum(i * strides)`. Along a stride of 0, it has yet to be expanded."""
        total = self.constant(start)
        for dim, (size, stride) in enumerate(zip(shape, strides)):
            if stride:
                steps = self.op("Mul", self.range(size), self.constant(stride))
                total = self.op("Add", total, self.reshape(steps, (-1, *[1] * (len(shape) - dim - 1))))
        return total


def shaped(value: Value, shape: Sequence[int]) -> Value:
    value.shape, value.shaped = tuple(shape), True
    return value


def widened(dtype: dtypes.dtype) -> dtypes.dtype:
    """The dtype to compute in. Runtimes have few kernels for the narrower ones."""
    if dtype._narrow_float:
        return dtypes.float32
    return dtypes.int32 if dtype.itemsize < 4 else dtypes.int64 if dtype is dtypes.uint32 else dtype


def for_products(dtype: dtypes.dtype) -> dtypes.dtype:
    """The same for the heavy operators, which do have kernels for float16."""
    return dtype if dtype is dtypes.float16 else widened(dtype)


def needed_by(outputs: Sequence[Value]) -> list[Value]:
    """The outputs and all that they are computed from, each after its inputs, in an order that only edges decide."""
    done: dict[Value, None] = {}
    waiting = list(reversed(outputs))
    while waiting:
        if missing := [each for each in waiting[-1].inputs if each is not None and each not in done]:
            waiting += reversed(missing)
        else:
            done[waiting.pop()] = None
    return list(done)
