"""Applies the `vmap` and the `jvp` that a `Function` defines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy.autograd.batching import spread
from gradpy.backends.batched import Level, levels_of
from gradpy.core import pytree
from gradpy.engine.transforms import Follower, current, followed_by, live, outside
from gradpy.primitives.batching import as_samples, stacked
from gradpy.primitives.bind import backend_of
from gradpy.primitives.tangents import Tangents


class VmapInfo(NamedTuple):
    batch_size: int
    randomness: str


def innermost_level(args: Sequence[Any]) -> Level | None:
    found = [level for each in pytree.leaves(args, Tensor) for level in levels_of(backend_of(each))]
    return max(found, key=lambda level: level.number, default=None)


def by_vmap_rule(name: str, rule: Callable[..., Any], level: Level, /, *args: Any, **kwargs: Any) -> Any:
    given, tree = pytree.flatten(args)
    dims = [0 if isinstance(x, Tensor) and level in levels_of(backend_of(x)) else None for x in given]
    whole = [x if dim is None else stacked(x, level, 0) for x, dim in zip(given, dims)]
    info = VmapInfo(level.size, level.randomness)
    returned = rule(info, pytree.unflatten(dims, tree), *pytree.unflatten(whole, tree), **kwargs)
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError(f"{name}.vmap must return two values: the output and its out_dims")
    outputs, output_tree = pytree.flatten(returned[0])
    try:
        places = spread(returned[1], returned[0], "out_dims")
    except ValueError as error:
        raise RuntimeError(f"{name}.{error}") from None
    for x, dim in zip(outputs, places):
        if dim is not None and not (isinstance(x, Tensor) and -x.ndim <= dim < x.ndim and x.shape[dim] == level.size):
            raise RuntimeError(f"{name}.vmap returned an output that lacks the {level.size} samples in dimension {dim}")
    parts = [x if dim is None else as_samples(x, level, dim % x.ndim) for x, dim in zip(outputs, places)]
    return pytree.unflatten(parts, output_tree)


def without_tangents() -> AbstractContextManager[None]:
    return followed_by(tuple(x for x in current.followers if not isinstance(x, Tangents))) if live else nullcontext()


def push_tangents(
    function: Any,
    ctx: Any,
    followers: Sequence[Follower],
    args: Sequence[Any],
    outputs: Sequence[Any],
    results: Sequence[Any],
    dirty: Sequence[Tensor],
    constant: Sequence[Tensor],
) -> None:
    """`results` are the `outputs` of `forward`, with their history."""
    linked = {id(output): result for output, result in zip(outputs, results) if not any(output is x for x in args)}
    ctx._for_forward = [linked.get(id(each), each) for each in ctx._for_forward]
    written, fixed = set(map(id, dirty)), set(map(id, constant))
    levels = [each for each in followers if isinstance(each, Tangents)]
    for level in levels:
        with outside(level):
            ctx._in_jvp = True
            try:
                found = function.jvp(ctx, *[_tangent(level, x, ctx._materialize, id(x) in written) for x in args])
            finally:
                ctx._in_jvp = False
            tangents = found if isinstance(found, tuple) else (found,)
            if len(tangents) != len(results):
                raise RuntimeError(f"{function.__name__}.jvp returned {len(tangents)} tangents, not {len(results)}")
            for output, result, tangent in zip(outputs, results, tangents):
                if isinstance(result, Tensor) and id(output) not in fixed:
                    if tangent is not None and not (isinstance(tangent, Tensor) and tangent.shape == result.shape):
                        raise RuntimeError(f"{function.__name__}.jvp must return the shape {list(result.shape)}")
                    (level.write if id(result) in written else level.set)(result, tangent)


def _tangent(level: Tangents, x: Any, materialize: bool, written: bool) -> Tensor | None:
    if (found := level.of(x)) is not None:
        return found.clone() if written else found  # `jvp` writes it too, and a gradient may need the old one
    return x.new_zeros(x.shape) if materialize and isinstance(x, Tensor) else None
