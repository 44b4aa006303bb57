"""Traces a NaN back to the op that made it.

Each node notes its forward line, and for each result that holds a NaN, where that came from. Nothing raises until
the backward walk, because a program may make a NaN and then mask it.
"""

from __future__ import annotations

import inspect
import os
import traceback
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from gradpy.backends.batched import whole

if TYPE_CHECKING:
    from gradpy._tensor import Tensor
    from gradpy.engine.graph import Edge, Node

_FRAMES = 6
_LIBRARY = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen ")


class _Mode:
    """One setting for all threads, as in PyTorch."""

    enabled = False
    check_nan = True


mode = _Mode()


class Caller(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}({self.line}): {self.function}"


def callers(most: int | None = None) -> tuple[Caller, ...]:
    """The frames outside gradpy, innermost first. They hold no variables, so they keep no tensor alive."""
    found: list[Caller] = []
    frame = inspect.currentframe()
    while frame and len(found) != most:
        code = frame.f_code
        if not code.co_filename.startswith(_LIBRARY):
            found.append(Caller(code.co_filename, frame.f_lineno, code.co_name))
        frame = frame.f_back
    return tuple(found)


class Site(NamedTuple):
    """Where an op was called."""

    op: str
    callers: tuple[Caller, ...]
    derived_from: Site | None  # the op whose gradient it helped to compute, under `create_graph`

    def __str__(self) -> str:
        frames = [traceback.FrameSummary(*each) for each in reversed(self.callers)]
        text = f"{self.op!r}, called at (most recent call last):\n" + "".join(traceback.format_list(frames)).rstrip()
        return text if self.derived_from is None else f"{text}\nIt ran in the backward pass of {self.derived_from}"


class Origin(NamedTuple):
    """The first op whose result held a NaN."""

    sequence: float
    site: Site
    received: str = ""  # if it only passed the NaN on, the input that held it

    def __str__(self) -> str:
        if self.received:
            return f"The NaN was already in {self.received} when that reached the forward op {self.site}"
        return f"The first NaN came from the forward op {self.site}"


_differentiating: ContextVar[Site | None] = ContextVar("differentiating", default=None)


def site_of(op: str) -> Site:
    return Site(op, callers(_FRAMES), _differentiating.get())


def _has_nan(tensor: Tensor | None) -> bool:
    if tensor is None or tensor.is_meta or not tensor.dtype._inexact:
        return False
    values = tensor._detached()
    values._array = whole(tensor._array)  # under `vmap`, any sample counts
    return bool(values.isnan().any())


# The forward pass


def check_results(node: Node, results: Sequence[Tensor], inputs: Sequence[Tensor]) -> None:
    """Note which results of a new node hold a NaN, and where it came from."""
    if not mode.check_nan:
        return
    spoiled = [index for index, each in enumerate(results) if _has_nan(each)]
    node.origins = dict.fromkeys(spoiled, _origin(node, results[0], inputs)) if spoiled else {}


def _origin(node: Node, result: Tensor, inputs: Sequence[Tensor]) -> Origin:
    assert node.site
    if known := _inherited(node):
        return known
    # An in-place op has overwritten its first input, so what that holds now says nothing.
    overwritten = result._array.storage if result._base is None and not result._unlinked else None
    for each in inputs:
        source = each._edge[0] if each._edge else None
        checked = source is not None and source.origins is not None
        if checked or each._array.storage is overwritten or not _has_nan(each):
            continue
        if source and source.edges and source.site:  # a custom Function, whose results are first seen here
            return _inherited(source) or Origin(source.sequence, source.site)
        if source is None:
            kind = "a tensor that requires no gradient"
        else:
            kind = "a tensor computed before anomaly detection began" if source.edges else "a leaf tensor"
        return Origin(node.sequence, node.site, f"{kind}, of shape {list(each.shape)},")
    return Origin(node.sequence, node.site)


def _known(edge: Edge | None) -> Origin | None:
    return edge[0].origins.get(edge[1]) if edge and edge[0].origins else None


def _first(origins: Iterable[Origin | None]) -> Origin | None:
    return min(filter(None, origins), key=lambda each: each.sequence, default=None)


def _inherited(node: Node) -> Origin | None:
    return _first(map(_known, node.edges))


# The backward walk


def check_roots(roots: Sequence[tuple[Edge, Tensor]]) -> None:
    """The gradient of a NaN may be finite, as that of `log(-1)` is, so the walk alone would miss some."""
    if not mode.check_nan:
        return
    if origin := _first(_known(edge) for edge, _ in roots):
        raise RuntimeError(f"The tensor being differentiated holds nan values. {origin}")
    if any(_has_nan(grad) for _, grad in roots):
        raise RuntimeError("The gradient that was given to start the backward pass holds nan values.")


def check_arrived(node: Node, grads: Sequence[Tensor | None], cause: str) -> None:
    """Every gradient was clean when it was returned, so a NaN here was made on the way."""
    for grad in grads if mode.check_nan else ():
        if grad is not None and _has_nan(grad):
            if node.edges:
                whose = f"the result of the forward op {node.site or repr(node.op)}"
            else:
                whose = f"a leaf tensor of shape {list(grad.shape)}"
            raise RuntimeError(f"{cause} made nan values in the gradient of {whose}")


def backward(node: Node, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
    """`node.backward`, with its results checked, and its forward line added to any error."""
    where = node.site or f"{node.op!r}, whose line is unknown: run the forward pass under detect_anomaly() too."
    token = _differentiating.set(node.site)
    try:
        results = node.backward(grads, wanted)
    except Exception as error:
        error.add_note(f"Raised in {node.name()}, the backward pass of {where}")
        raise
    finally:
        _differentiating.reset(token)
    for index, (result, want) in enumerate(zip(results, wanted)):
        if want and mode.check_nan and _has_nan(result):
            origin = _first((node.origins or {}).values()) or _inherited(node)
            cause = origin or f"The first NaN came from the backward pass of {where}"
            raise RuntimeError(f"Function '{node.name()}' returned nan values in its {index}th output. {cause}")
    return results
