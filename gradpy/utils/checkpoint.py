"""Saves memory by computing part of a model again in the backward pass."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import pytree
from gradpy.engine.grad_mode import is_grad_enabled
from gradpy.engine.transforms import current
from gradpy.ops.generator import gpu_generator
from gradpy.utils.recomputation import CheckpointError, Options, Part

__all__ = [
    "CheckpointError", "checkpoint", "checkpoint_sequential", "get_device_states", "noop_context_fn",
    "set_checkpoint_debug_enabled", "set_checkpoint_early_stop", "set_device_states",
]  # fmt: skip

Contexts = tuple[AbstractContextManager[Any], AbstractContextManager[Any]]

_early_stop: ContextVar[bool | None] = ContextVar("early_stop", default=None)
_debug: ContextVar[bool | None] = ContextVar("debug", default=None)


def noop_context_fn() -> Contexts:
    """Return two contexts that do nothing: the default `context_fn`."""
    return nullcontext(), nullcontext()


def set_checkpoint_early_stop(enable: bool) -> AbstractContextManager[None]:
    """A `with` block that overrides `early_stop` for the checkpoints whose forward passes it holds."""
    return _overridden(_early_stop, enable)


def set_checkpoint_debug_enabled(enabled: bool | None) -> AbstractContextManager[None]:
    """A `with` block that overrides `debug` for the checkpoints whose forward passes it holds. None does not."""
    return _overridden(_debug, enabled)


@contextmanager
def _overridden(option: ContextVar[bool | None], value: bool | None) -> Iterator[None]:
    token = option.set(value)
    try:
        yield
    finally:
        option.reset(token)


def _chosen(option: ContextVar[bool | None], argument: bool) -> bool:
    return argument if (override := option.get()) is None else override


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], Contexts] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, keeping only its inputs for the backward pass, which calls it again.

    That call gets the same random numbers if `preserve_rng_state`. It raises `CheckpointError` if its ops differ or,
    unless `determinism_check` is "none", the shapes, dtypes or devices of what they save.

    Three options need `use_reentrant=False`. With `early_stop`, the second call ends at the last op that saves a
    tensor. With `debug`, the error lists both calls' ops. `context_fn` returns a context for each call.
    """
    if use_reentrant or use_reentrant is None:
        if debug or context_fn is not noop_context_fn:
            raise ValueError("checkpoint: context_fn and debug are only supported when use_reentrant=False")
        early_stop = False
    else:
        early_stop, debug = _chosen(_early_stop, early_stop), _chosen(_debug, debug)
        if debug and context_fn is not noop_context_fn:
            raise ValueError("checkpoint: debug=True is incompatible with a context_fn")
        if determinism_check not in ("default", "none"):
            raise ValueError(f"determinism_check should be one of ['default', 'none'], but got {determinism_check}")
    first, again = context_fn()
    if not is_grad_enabled():
        return function(*args, **kwargs)
    if current.followers:  # the tangents may be gone by the second call, which would then run other ops
        with first:
            return function(*args, **kwargs)
    options = Options(preserve_rng_state, determinism_check != "none", early_stop, debug, again)
    part = Part(functools.partial(function, *args, **kwargs), pytree.leaves([args, kwargs], Tensor), options)
    with first:
        return part.run()


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **unexpected: Any,
) -> Any:
    """Run layers one after another in `segments` runs, with a `checkpoint` around each but the last."""
    if unexpected:
        raise ValueError(f"Unexpected keyword arguments: {', '.join(unexpected)}")
    layers = list(functions)
    if not 0 < segments <= len(layers):
        raise ValueError(f"cannot cut {len(layers)} layers into {segments} segments")
    size = len(layers) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        segment = functools.partial(_through, layers[start : start + size])
        input = checkpoint(segment, input, use_reentrant=use_reentrant, preserve_rng_state=preserve_rng_state)
    return _through(layers[last:], input)


def get_device_states(*args: Any) -> tuple[list[int], list[Tensor]]:
    """Return the numbers of the GPUs that hold any of these tensors, and the states of their generators."""
    devices = sorted({each.get_device() for each in pytree.leaves(args, Tensor) if each.is_cuda})
    return devices, [gpu_generator(index).get_state() for index in devices]


def set_device_states(devices: Iterable[int], states: Iterable[Tensor], *, device_type: str | None = None) -> None:
    """Restore what `get_device_states` returned."""
    for index, state in zip(devices, states):
        gpu_generator(index).set_state(state)


def _through(layers: list[Callable[[Any], Any]], value: Any) -> Any:
    for layer in layers:
        value = layer(value)
    return value
