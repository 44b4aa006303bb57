"""Random: the numbers that belong to a seed and a turn. The device makes them itself."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend, Distribution
from gradpy.core.layout import Layout
from gradpy.primitives.bind import Primitive, bind


def random_numbers(kind: Distribution, backend: Backend, layout: Layout, seed: int, turn: int) -> Tensor:
    return bind(RANDOM, kind, backend, layout, kind, seed, turn)


def _forward(backend: Backend, out: Array, layout: Layout, kind: Distribution, seed: int, turn: int) -> None:
    backend.random(kind, seed, turn, out)


RANDOM = Primitive("random", shape=lambda layout, *rest: layout, forward=_forward)
