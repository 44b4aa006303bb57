"""What a primitive is, and `bind`, through which every one is applied."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter, methodcaller
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history, standalone, wrap
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.backends.batched import ESCAPED, base_of, batched, levels_of, samples_of
from gradpy.core.layout import Layout
from gradpy.engine.grad_mode import mode
from gradpy.engine.transforms import Follower, current, followers_of, live, outside
from gradpy.engine.walk import is_walking
from gradpy.primitives.record import Jointly, Rule, record

_ARRAY = attrgetter("_array")


@dataclass(frozen=True, slots=True, eq=False)
class Primitive:
    """Each rule takes the arguments that `bind` was given, after those that are named here."""

    name: str
    # The layout of the result, or a list with one for each result. It is all that `meta` needs.
    shape: Callable[..., Any] | None = None
    # (backend, out): one backend call, which fills the array or the list of arrays.
    forward: Callable[..., None] | None = None
    # (backend, layout): a result that is not simply allocated, such as a view.
    make: Callable[..., Tensor] | None = None
    # (result): for each input, its gradient and what that saves. See `record`.
    vjp: Callable[..., Sequence[Rule] | Jointly] | None = None
    # (result, tangent_of): the result's tangent. Views need none. Others without one get it from their fallback, or by
    # transposing their `vjp`: see `tangents.py`.
    jvp: Callable[..., Any] | None = None
    # (level): the result under `vmap`, for a fused kernel. `backends/batched.py` serves all the rest.
    batch: Callable[..., Any] | None = None
    # The same in other ops: the kernel's oracle, and what runs without a `forward`, or unless it `fits` (backend).
    fallback: Callable[..., Any] | None = None
    fits: Callable[..., bool] | None = None
    always_vjp: bool = False  # whether `vjp` is better than the fallback's own gradient, and so serves that too
    auxiliary: int = 0  # how many of the last results have no gradient


def bind(primitive: Primitive, op: str, backend: Backend, *args: Any) -> Any:
    """Apply a primitive on a backend, and record it under the name of the `op` that it serves."""
    result: Any
    followers: Sequence[Follower] = ()
    if live:
        if current.tracer:
            return current.tracer.bind(primitive, op, backend, args)
        backend, followers = with_levels_of(args, backend), followers_of(args)
        if primitive.batch and levels_of(backend):
            return primitive.batch(levels_of(backend)[-1], *args)
        if primitive.fallback and not all(map(methodcaller("can_follow", primitive), followers)):
            return primitive.fallback(*args)
    if primitive.fallback and not (primitive.fits and primitive.fits(backend, *args)):
        if not primitive.always_vjp:
            return primitive.fallback(*args)
        result = _unrecorded(primitive.fallback, args)
    else:
        layout = primitive.shape(*args)  # type: ignore[misc]
        make = primitive.make
        if type(layout) is list:
            result = _made_each(make, backend, layout, args) if make else list(map(wrap, map(backend.empty, layout)))
            out: Any = list(map(_ARRAY, result))
        else:
            result = make(backend, layout, *args) if make else wrap(backend.empty(layout))
            out = result._array
        if primitive.forward:
            primitive.forward(backend, out, *args)
    if mode.enabled and primitive.vjp:
        for each in args:
            if isinstance(each, Tensor) and (each._edge or (each._base is not None and history(each))):
                main = _differentiable(result, primitive.auxiliary) if primitive.auxiliary else result
                record(op, main, primitive.vjp(result, *args))
                break
    if live:
        _transformed(primitive, op, result, args, followers)
    return result


def _made_each(make: Callable[..., Tensor], backend: Backend, layouts: list[Layout], args: Any) -> list[Tensor]:
    return [make(backend, each, *args) for each in layouts]


def _differentiable(results: Sequence[Tensor], auxiliary: int) -> Any:
    return results[0] if len(results) == auxiliary + 1 else results[:-auxiliary]


def with_levels_of(args: Sequence[Any], backend: Backend) -> Backend:
    """`backend`, batched wherever one of the arguments is."""
    found = [level for each in args if isinstance(each, Tensor) for level in levels_of(backend_of(each))]
    if not found:
        return backend
    if any([each.ended for each in found]) and not is_walking():
        raise RuntimeError(ESCAPED)
    return batched(base_of(backend), [*levels_of(backend), *found])


def _transformed(
    primitive: Primitive, op: str, result: Any, args: Sequence[Any], followers: Sequence[Follower]
) -> None:
    if current.levels:
        _note_made(result if isinstance(result, (list, tuple)) else [result], args)
    for follower in followers:
        with outside(follower):
            follower.follow(primitive, op, result, args)


def _note_made(results: Sequence[Any], args: Sequence[Any]) -> None:
    """A result over an argument's memory counts as made inside a `vmap` only if that argument was."""
    sources = {samples_of(x._array.storage).storage: x._array.storage for x in args if isinstance(x, Tensor)}
    for storage in (x._array.storage for x in results if isinstance(x, Tensor)):
        source = sources.get(samples_of(storage).storage)
        for level in current.levels:
            if source is None or source in level.made:
                level.made.add(storage)


def _unrecorded(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    outer, mode.enabled, current.followers = (mode.enabled, current.followers), False, ()
    try:
        result = function(*args)
    finally:
        mode.enabled, current.followers = outer
    return standalone(result) if isinstance(result, Tensor) else result


def backend_of(tensor: Tensor) -> Backend:
    return tensor._array.storage.backend


def alias(backend: Backend, layout: Layout, x: Tensor, *rest: object) -> Tensor:
    """The `make` of every view: a tensor over the memory of `x`, which follows in-place ops on it."""
    view = wrap(Array(x._array.storage, layout))
    view._counter = x._counter
    if mode.enabled and not x._unlinked:
        view._base = base = x if x._base is None else x._base
        view._base_edge = base._edge
    else:
        view._unlinked = True
        view._hides_history = x._edge is not None or x._hides_history
    return view
