"""Views."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from gradpy.backends.array import Array
from gradpy.core.layout import Layout, contiguous, inverse
from gradpy.onnx.aliases import Alias, View
from gradpy.onnx.graph import END, Graph, UntranslatableError, Value
from gradpy.primitives.as_strided import AS_STRIDED
from gradpy.primitives.bind import Primitive
from gradpy.primitives.expand import EXPAND
from gradpy.primitives.permute import PERMUTE
from gradpy.primitives.reshape import RESHAPE
from gradpy.primitives.split import SPLIT
from gradpy.primitives.view import VIEW, Steps, sliced


def of(
    g: Graph, primitive: Primitive, parent: Alias, results: Sequence[Array], args: Sequence[Any]
) -> Iterator[tuple[Alias, View]]:
    """For each result of a primitive, what it is a view of, and how."""
    old = parent.layout
    if primitive is SPLIT:
        dim, sizes = args
        starts = itertools.accumulate(sizes or (), initial=0)
        steps: list[Any] = [(Layout.slice, dim, *span) for span in zip(starts, sizes or ())]
        for step in steps or [(Layout.select, dim, index) for index in range(len(results))]:
            yield parent, View(functools.partial(_follow, g, Steps([step])))
        return
    new = results[0].layout
    if primitive is RESHAPE:
        yield parent, View(lambda x: g.reshape(x, new.shape), lambda x: g.reshape(x, old.shape))
    elif primitive is PERMUTE and len(args[0]) == len(old.shape):
        yield parent, View(lambda x: g.transpose(x, args[0]), lambda x: g.transpose(x, inverse(args[0])))
    elif primitive is PERMUTE:  # it leaves out dimensions of size 1
        kept = sorted(args[0])
        order = [kept.index(dim) for dim in args[0]]
        yield parent, View(lambda x: g.transpose(g.reshape(x, [old.shape[dim] for dim in kept]), order))
    elif primitive is EXPAND:
        yield parent, View(lambda x: g.expand(x, new.shape))
    elif primitive is VIEW and isinstance(args[0], Steps):
        yield parent, View(functools.partial(_follow, g, args[0]))
    elif primitive is VIEW:
        whole = contiguous(old.dtype, old.shape)
        yield parent, strided(g, whole, args[0](whole))
    elif primitive is AS_STRIDED:
        yield parent.root, strided(g, parent.root.layout, new)
    else:
        yield parent, strided(g, old, new)


def _follow(g: Graph, steps: Steps, x: Value) -> Value:
    for change, dim, *rest in steps:
        if change is Layout.select:
            x = g.op("Gather", x, g.constant(rest[0]), axis=dim)
        elif change is Layout.unsqueeze:
            x = g.along("Unsqueeze", x, [dim])
        elif change is not sliced:
            x = g.slice(x, dim, rest[0], rest[0] + rest[1])
        elif (written := rest[1]) != slice(None):
            bounds = zip((written.start, written.stop, written.step), (0, END, 1))
            x = g.slice(
                x, dim, *[usual if given is None else min(operator.index(given), END) for given, usual in bounds]
            )
    return x


def strided(g: Graph, whole: Layout, part: Layout) -> View:
    """Any view of the memory of a dense tensor, by the address of each element."""

    def read(x: Value) -> Value:
        if part.dtype is not whole.dtype:
            raise UntranslatableError(f"reads the memory of {whole.dtype} as {part.dtype}, which has no translation")
        if not whole.is_dense or part.offset < whole.offset or part.end > whole.end:
            raise UntranslatableError("reads memory beyond a tensor's own")
        flat = g.reshape(x if whole.is_contiguous else g.transpose(x, whole.memory_order()), (-1,))
        return g.op(
            "Gather", flat, g.expand(g.addresses(part.shape, part.strides, part.offset - whole.offset), part.shape)
        )

    return View(read)
