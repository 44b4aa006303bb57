"""What a primitive is, and `bind`, through which every one is applied."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history, standalone, wrap
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout
from gradpy.engine.grad_mode import mode
from gradpy.primitives.record import Jointly, Rule, record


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
    # For forward mode and for batching. `bind` is the one place that has to consult them.
    jvp: Callable[..., Any] | None = None
    batch: Callable[..., Any] | None = None
    # The same in other ops: the kernel's oracle, and what runs without a `forward`, or unless it `fits` (backend).
    fallback: Callable[..., Any] | None = None
    fits: Callable[..., bool] | None = None
    always_vjp: bool = False  # whether `vjp` is better than the fallback's own gradient, and so serves that too
    auxiliary: int = 0  # how many of the last results have no gradient


def bind(primitive: Primitive, op: str, backend: Backend, *args: Any) -> Any:
    """Apply a primitive on a backend, and record it under the name of the `op` that it serves."""
    result: Any
    if primitive.fallback and not (primitive.fits and primitive.fits(backend, *args)):
        if not primitive.always_vjp:
            return primitive.fallback(*args)
        result = _unrecorded(primitive.fallback, args)
    else:
        layout = primitive.shape(*args)  # type: ignore[misc]
        make = primitive.make
        if type(layout) is list:
            result = [make(backend, each, *args) if make else wrap(backend.empty(each)) for each in layout]
            out: Any = [each._array for each in result]
        else:
            result = make(backend, layout, *args) if make else wrap(backend.empty(layout))
            out = result._array
        if primitive.forward:
            primitive.forward(backend, out, *args)
    if mode.enabled and primitive.vjp:
        for each in args:
            if isinstance(each, Tensor) and (each._edge or (each._base is not None and history(each))):
                main = result[: -primitive.auxiliary] if primitive.auxiliary else [result]
                record(op, main[0] if len(main) == 1 else main, primitive.vjp(result, *args))
                break
    return result


def _unrecorded(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    enabled, mode.enabled = mode.enabled, False
    try:
        result = function(*args)
    finally:
        mode.enabled = enabled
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
