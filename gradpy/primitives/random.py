"""Random: the numbers that belong to a seed and a turn. The device makes them itself."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend, Distribution
from gradpy.backends.batched import base_of, batched
from gradpy.core.layout import Layout
from gradpy.engine.transforms import current, live
from gradpy.primitives.bind import Primitive, bind


def random_numbers(kind: Distribution, backend: Backend, layout: Layout, seed: int, turn: int) -> Tensor:
    if live:
        if any(each.randomness == "error" for each in current.levels):
            raise RuntimeError('vmap: called a random operation. Pass randomness="same" or randomness="different".')
        backend = batched(base_of(backend), [each for each in current.levels if each.randomness == "different"])
    return bind(RANDOM, kind, backend, layout, kind, seed, turn)


def _forward(backend: Backend, out: Array, layout: Layout, kind: Distribution, seed: int, turn: int) -> None:
    backend.random(kind, seed, turn, out)


RANDOM = Primitive("random", shape=lambda layout, *rest: layout, forward=_forward)
