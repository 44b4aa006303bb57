"""`vmap`. It is public as `func.vmap`, and lives here as `Function` and the Jacobians need it."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history
from gradpy.backends.batched import Level, levels_of
from gradpy.core import pytree
from gradpy.engine.transforms import count_as_live, current, followers_of
from gradpy.ops.generator import RandomState
from gradpy.ops.joining import cat
from gradpy.ops.sparse_tensor import SparseTensor
from gradpy.primitives.batching import as_samples, memory_of, stacked
from gradpy.primitives.bind import backend_of
from gradpy.primitives.copy import COPYING
from gradpy.primitives.inplace import is_of_leaf, rebase, show_write


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Return a function that maps `func` over a dimension of its arguments, with one launch for all the samples.

    `in_dims` gives that dimension for each positional argument, or None for one that the samples share, and `out_dims`
    its place in each result. Both may nest as the values do. With `randomness` "same" or "different", the function
    may draw random numbers. `chunk_size` bounds the samples, and so the memory, of one call.
    """
    if randomness not in ("error", "same", "different"):
        raise RuntimeError(f"vmap: randomness must be 'error', 'same' or 'different', got {randomness!r}")
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"vmap: chunk_size should be None or greater than 0, got {chunk_size}")

    @functools.wraps(func, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        inputs, tree = pytree.flatten(args)
        dims = [_dim(x, dim, "in_dims", 0) for x, dim in zip(inputs, spread(in_dims, args, "in_dims"))]
        sizes = {x.shape[dim] for x, dim in zip(inputs, dims) if dim is not None}
        if len(sizes) != 1:
            raise ValueError(f"vmap: expected one size in the mapped dimensions of the inputs, got {sorted(sizes)}")
        size, chunks = sizes.pop(), []
        state = RandomState() if randomness == "same" and chunk_size else None
        for start in range(0, size or 1, chunk_size or size or 1):
            if state:
                state.restore()
            with _level(min(chunk_size or size, size - start), randomness) as level:
                parts = {i: _Input(inputs[i], level, dim, start) for i, dim in enumerate(dims) if dim is not None}
                given = [parts[i].samples if i in parts else x for i, x in enumerate(inputs)]
                _unlink_aliases([each.samples for each in parts.values()], given)
                result = func(*pytree.unflatten(given, tree), **kwargs)
                for each in parts.values():
                    each.pass_on_writes()
                places = spread(out_dims, result, "out_dims")
                outputs, output_tree = pytree.flatten(result)
                chunks.append([_stack(x, level, place) for x, place in zip(outputs, places)])
            _unlink_aliases([x for x, place in zip(chunks[-1], places) if place is not None], [*outputs, *inputs])
        joined = [x[0] if len(x) == 1 or dim is None else cat(x, dim) for x, dim in zip(zip(*chunks), places)]
        return pytree.unflatten(joined, output_tree)

    return mapped


@contextmanager
def _level(size: int, randomness: str) -> Iterator[Level]:
    count_as_live(level := Level(size, randomness, current.reverse))
    current.levels += (level,)
    try:
        yield level
    finally:
        current.levels, level.ended = current.levels[:-1], True


def spread(dims: Any, tree: Any, name: str) -> list[Any]:
    """A dimension for each leaf of `tree`. One number, or None, serves all that is below it."""
    given, held = pytree.children(dims), pytree.children(tree)
    if given is None:
        return [dims] * len(pytree.leaves(tree))
    if held is None and len(given) == 1 and name == "out_dims":
        return list(given.values())
    if held is None or held.keys() != given.keys():
        raise ValueError(f"vmap: {name} {dims!r} does not match the structure of the values")
    return [dim for key, child in held.items() for dim in spread(given[key], child, name)]


def _dim(x: Any, dim: Any, name: str, extra: int) -> int | None:
    if dim is None:
        return None
    if not isinstance(dim, int) or not isinstance(x, Tensor):
        raise ValueError(f"vmap: {name} is an int for a Tensor, or else None. Got {dim!r} for a {type(x).__name__}")
    if isinstance(x, SparseTensor):
        raise NotImplementedError(f"vmap: {name} cannot map a sparse tensor. Use its values(), or to_dense().")
    if not -(rank := x.ndim + extra) <= dim < rank:
        raise (IndexError if extra else ValueError)(f"vmap: {name} has {dim} for a tensor of {rank} dimensions")
    return dim % rank


class _Input:
    """A chunk of a mapped tensor, and the `samples` that the function gets, which share its memory."""

    def __init__(self, x: Tensor, level: Level, dim: int, start: int) -> None:
        self._level, self._dim = level, dim
        self._chunk = chunk = x if level.size == x.shape[dim] else x.narrow(dim, start, level.size)
        self.samples = samples = as_samples(chunk, level, dim)
        samples._unlinked = chunk._unlinked or is_of_leaf(x) or x.requires_grad != samples.requires_grad
        self._version, self._edge, self._backend = samples._counter.version, samples._edge, backend_of(samples)

    def pass_on_writes(self) -> None:
        """Give the tensor the history and the tangents of what the function has written into the samples."""
        chunk, samples = self._chunk, self.samples
        if samples._counter.version == self._version:
            return
        written = stacked(samples, self._level, self._dim)
        if backend_of(samples) is not self._backend:  # they have been given new memory, for an outer level's values
            chunk.copy_(written)
            return
        if history(samples) is not self._edge:
            rebase(chunk, written)
        show_write(followers_of([chunk, written]), COPYING, "copy_", chunk, (written, chunk._array.layout))


def _unlink_aliases(tensors: list[Tensor], among: list[Any]) -> None:
    """Refuse recorded writes to those whose memory has two users, as the other's history would miss them."""
    users = Counter(memory_of(x) for x in among if isinstance(x, Tensor))
    for x in tensors:
        x._unlinked |= users[memory_of(x)] > 1


def _stack(x: Any, level: Level, place: Any) -> Any:
    if (dim := _dim(x, place, "out_dims", 1)) is not None:
        return stacked(x, level, dim)
    if isinstance(x, Tensor) and level in levels_of(backend_of(x)):
        raise ValueError("vmap: out_dims has None for a result that differs among the samples")
    return x
