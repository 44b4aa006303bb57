"""Saves memory by computing part of a model again in the backward pass.

The part is recorded as usual, and then its nodes let go of their saved tensors. When the walk reaches one, the part
runs again, and the matching node of that second graph does the work.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history
from gradpy.engine.grad_mode import enable_grad, is_grad_enabled
from gradpy.engine.graph import Leaf, Node
from gradpy.ops.generator import Generator, default_generator
from gradpy.primitives.saved import already_freed, save

__all__ = ["checkpoint", "checkpoint_sequential"]


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, keeping only its inputs for the backward pass, which calls it again.

    That call gets the same random numbers if `preserve_rng_state`. Either `use_reentrant` behaves as False does.
    """
    if not is_grad_enabled():
        return function(*args, **kwargs)
    part = _Part(functools.partial(function, *args, **kwargs), _tensors([args, kwargs]), preserve_rng_state)
    result, nodes = part.run()
    part.ops = [node.op for node in nodes]
    for number, node in enumerate(nodes):
        node.release()
        deferred = _Deferred(part, number, node.op)
        vars(node).update(backward=deferred.backward, release=deferred.release)
    return result


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
) -> Any:
    """Run layers one after another in `segments` runs, with a `checkpoint` around each but the last."""
    layers = list(functions)
    if not 0 < segments <= len(layers):
        raise ValueError(f"cannot cut {len(layers)} layers into {segments} segments")
    size = len(layers) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        input = checkpoint(_through, layers[start : start + size], input, preserve_rng_state=preserve_rng_state)
    return _through(layers[last:], input)


def _through(layers: list[Callable[[Any], Any]], value: Any) -> Any:
    for layer in layers:
        value = layer(value)
    return value


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (list, tuple, Mapping)):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors(each)


class _Part:
    """A call that can be repeated."""

    def __init__(self, call: Callable[[], Any], inputs: Iterable[Tensor], same_random: bool) -> None:
        self._call, self._inputs = call, [save(each) for each in inputs]
        self._random = Generator()._follow(default_generator) if same_random else None
        self._twins: dict[int, Node] = {}
        self.ops: list[str] = []

    def run(self) -> tuple[Any, list[Node]]:
        """The result, and the nodes that the call added to its history, oldest first."""
        start = Node("start", (), ()).sequence
        result = self._call()
        found: set[Node] = set()
        edges = [history(each) for each in _tensors(result)]
        while edges:
            if (edge := edges.pop()) and (node := edge[0]).sequence > start and node not in found:
                found.add(node)
                edges += node.edges
        return result, sorted((each for each in found if not isinstance(each, Leaf)), key=lambda each: each.sequence)

    def take(self, number: int) -> Node:
        """A node of the second graph. It is handed over, so its tensors go as soon as they have been used."""
        if number not in self._twins:
            self._twins = dict(enumerate(self._run_again()))
        return self._twins.pop(number)

    def _run_again(self) -> list[Node]:
        for each in self._inputs:
            each.restore(Node("checkpoint", (), ()))  # raises if it has been overwritten
        now = Generator()._follow(default_generator)
        try:
            default_generator._follow(now if self._random is None else self._random)
            with enable_grad():
                _, nodes = self.run()
        finally:
            if self._random is not None:
                default_generator._follow(now)
        if [node.op for node in nodes] != self.ops:
            raise RuntimeError("checkpoint: the function ran other ops in the backward pass than in the forward pass")
        return nodes


class _Deferred:
    """The `backward` and `release` of a node inside a checkpoint."""

    def __init__(self, part: _Part, number: int, op: str) -> None:
        self._part: _Part | None = part
        self._number, self._op = number, op

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        if self._part is None:
            raise already_freed(Node(self._op, (), ()))
        return self._part.take(self._number).backward(grads, wanted)

    def release(self) -> None:
        self._part = None
