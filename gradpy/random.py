"""The default generators' seeds and states."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gradpy.core.devices import DeviceLike, device
from gradpy.ops.generator import (
    RandomState,
    default_generator,
    get_rng_state,
    gpu_generator_of,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


@contextmanager
def fork_rng(
    devices: Iterable[DeviceLike] | None = None, enabled: bool = True, *, device_type: str | None = None
) -> Iterator[None]:
    """After a `with` block, restore all that `get_rng_state` covers, and the GPUs in `devices`: by default, all."""
    kind = device("gpu" if device_type is None else device_type).type
    if not enabled or kind == "meta":
        yield
        return
    chosen = None
    if devices is not None or kind == "cpu":
        gpus = [each for each in map(device, devices or ()) if kind != "cpu" and each.type != "cpu"]
        chosen = [*default_generator._covered(), *map(gpu_generator_of, gpus)]
    state = RandomState(chosen)
    try:
        yield
    finally:
        state.restore()
