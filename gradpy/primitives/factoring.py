"""What the primitives of linear algebra share. Each takes tensors of one batch shape, in any leading dimensions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.backends.factoring import Factoring, column_major
from gradpy.core.layout import Layout
from gradpy.engine import repeat
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import backend_of
from gradpy.primitives.copy import copied, dense
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import apply
from gradpy.primitives.record import Jointly
from gradpy.primitives.saved import save

_EQUAL = Formula("eye", s.eq, 2, "to_bool")


def run(backend: Backend, task: Factoring, outs: Sequence[Array], args: Sequence[Tensor], rank: int = 2) -> None:
    """Hand a task to a backend, with the batch as one dimension. The first argument has `rank` others."""
    lead = args[0].ndim - rank

    def flat(array: Array) -> Layout | None:
        shape = array.layout.shape
        return array.layout.reshape((math.prod(shape[:lead]), *shape[lead:]))

    if outs[0].layout.numel:
        given = [x._array if flat(x._array) else dense(x) for x in args]
        backend.factor(task, *([Array(x.storage, flat(x)) for x in each] for each in (outs, given)))  # type: ignore[arg-type]


def has_lapack(backend: Backend, a: Tensor, *rest: object) -> bool:
    """The `fits` of a primitive that a GPU composes from smaller tasks."""
    return backend.device.type != "gpu" and a.numel() > 0


def jointly(a: Tensor, gradient: Callable[..., Tensor], results: Sequence[Tensor], *saved: Any) -> Jointly:
    """The rule `gradient(*grads, *results, *saved)` for a matrix with several factors. An unused one has None."""
    kept = [save(each, number) for number, each in enumerate(results)]
    return Jointly([a], lambda grads, wanted, *rest: [gradient(*grads, *rest)], [*kept, *saved])


def on_diagonal(like: Tensor, rows: int, columns: int) -> Tensor:
    """A mask of one matrix."""
    return apply(_EQUAL, *(positions(backend_of(like), (rows, columns), strides) for strides in ((1, 0), (0, 1))))


def identity(like: Tensor, rows: int, columns: int | None = None) -> Tensor:
    """For each matrix of a batch, as a broadcast view."""
    one = on_diagonal(like, rows, rows if columns is None else columns).to(like.dtype)
    return one.expand(*like.shape[:-2], *one.shape)


def by_columns(x: Tensor) -> Tensor:
    """A copy that is laid out as LAPACK's results are."""
    return copied("clone", x, column_major(x.dtype, x._array.layout.shape))


def halved_diagonal(x: Tensor) -> Tensor:
    return (x / 2).where(on_diagonal(x, *x.shape[-2:]), x)


def can_read(x: Tensor) -> bool:
    """Whether the host can look at the values without keeping a compiled function from being replayed."""
    return not x.is_meta and repeat.current.capture is None
