"""Into and out of a level of `vmap`: a dimension becomes the samples, and back. Each is the other's gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array, SharedCounter, Storage
from gradpy.backends.base import Backend
from gradpy.backends.batched import Level, Samples, batched, levels_of, samples_of, whole
from gradpy.core.layout import Layout
from gradpy.engine.transforms import current
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.jvps import linear


def as_samples(x: Tensor, level: Level, dim: int) -> Tensor:
    return bind(AS_SAMPLES, "vmap", backend_of(x), x, level, dim)


def stacked(x: Tensor, level: Level, dim: int) -> Tensor:
    """A tensor that the samples share is repeated."""
    return bind(STACKED, "vmap", backend_of(x), x, level, dim)


def _over(x: Tensor, layout: Layout, steps: dict[Level, int]) -> Tensor:
    storage = memory_of(x)
    if steps:
        storage = Storage(batched(storage.backend, steps), Samples(storage, steps), layout.end * layout.dtype.itemsize)
    storage.exposed = True  # others see this memory under another storage, so no `.grad` may take it as its own
    result = wrap(Array(storage, layout))
    result._counter = SharedCounter(x._counter) if current.followers else x._counter
    return result


def _as_samples(backend: Backend, layout: Layout, x: Tensor, level: Level, dim: int) -> Tensor:
    step = x._array.layout.strides[dim] * layout.dtype.itemsize
    return _over(x, layout, samples_of(x._array.storage).steps | {level: step})


def _stacked_shape(x: Tensor, level: Level, dim: int) -> Layout:
    dtype, shape, strides, offset = x._array.layout.fields
    stride = samples_of(x._array.storage).steps.get(level, 0) // dtype.itemsize
    return Layout(dtype, (*shape[:dim], level.size, *shape[dim:]), (*strides[:dim], stride, *strides[dim:]), offset)


def _stacked(backend: Backend, layout: Layout, x: Tensor, level: Level, dim: int) -> Tensor:
    return _over(x, layout, {each: n for each, n in samples_of(x._array.storage).steps.items() if each is not level})


AS_SAMPLES = Primitive(
    "as_samples",
    shape=lambda x, level, dim: x._array.layout.select(dim, 0),
    make=_as_samples,
    vjp=lambda result, x, level, dim: [(x, stacked, level, dim)],
    jvp=linear(as_samples),
)
STACKED = Primitive(
    "stacked",
    shape=_stacked_shape,
    make=_stacked,
    vjp=lambda result, x, level, dim: [(x, as_samples, level, dim)],
    jvp=linear(stacked),
)


def on_stacks(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `batch` rule from `function(size, *args)`, whose tensors and results have the samples as a first dimension."""

    def rule(level: Level, *args: Any) -> Any:
        found = function(level.size, *[stacked(x, level, 0) if isinstance(x, Tensor) else x for x in args])
        return as_samples(found, level, 0) if isinstance(found, Tensor) else [as_samples(x, level, 0) for x in found]

    return rule


def _ended_levels(x: Tensor) -> list[Level]:
    return [each for each in levels_of(backend_of(x)) if each.ended]


def _over_samples(grad: Tensor, backend: Backend) -> Tensor:
    """Inside a `vmap`, each sample has its own gradient for a tensor that they share. From outside, it is their sum."""
    for level in _ended_levels(grad):
        if level not in levels_of(backend):
            grad = stacked(grad, level, 0).sum(0)
    return grad


def merged(grad: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """The samples of ended levels as more of the first dimension, so that a product sums over them as it goes."""
    for level in _ended_levels(grad):
        grad, x = (stacked(each, level, 0).flatten(0, 1) for each in (grad, x))
    return grad, x


def every_sample(x: Tensor) -> Tensor:
    """The values with a dimension for each level, and no history: for a check that the host makes of them all."""
    return wrap(whole(x._array))


def memory_of(x: Tensor) -> Storage:
    return samples_of(x._array.storage).storage


def is_batched(x: Tensor) -> bool:
    return bool(levels_of(backend_of(x)))


Tensor._over_samples = _over_samples
