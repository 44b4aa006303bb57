"""Split: views of the consecutive parts of a dimension, which share one node. Its gradient is a concat."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape
from gradpy.primitives.bind import Primitive, alias, backend_of, bind
from gradpy.primitives.concat import joined
from gradpy.primitives.record import Rule


def parts_of(op: str, x: Tensor, dim: int, sizes: Sequence[int] | None) -> tuple[Tensor, ...]:
    """Without `sizes`, each part is one slice, and lacks the dimension."""
    return tuple(bind(SPLIT, op, backend_of(x), x, dim, sizes))


def _shape(x: Tensor, dim: int, sizes: Sequence[int] | None) -> list[Layout]:
    layout = x._array.layout
    if sizes is None:
        return [layout.select(dim, i) for i in range(layout.shape[dim])]
    return [layout.slice(dim, *span) for span in zip(itertools.accumulate(sizes, initial=0), sizes)]


def _vjp(results: list[Tensor], x: Tensor, dim: int, sizes: Sequence[int] | None) -> list[Rule]:
    return [(x, _rejoined, [each._array.layout.shape for each in results], dim, sizes is None)]


def _rejoined(grads: list[Tensor | None], sizes: list[Shape], dim: int, new: bool) -> Tensor:
    given = [each for each in grads if each is not None]
    if len(given) < len(grads):
        zero = given[0].new_zeros(())
        given = [zero.expand(size) if grad is None else grad for grad, size in zip(grads, sizes)]
    return joined("stack" if new else "cat", given, dim, new)


SPLIT = Primitive("split", shape=_shape, make=alias, vjp=_vjp)
