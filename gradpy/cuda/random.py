"""The GPUs' default generators. None of these functions opens a GPU, or touches cpu's generator."""

from __future__ import annotations

import secrets
from collections.abc import Iterable

from gradpy._tensor import Tensor
from gradpy.accelerator import device_count
from gradpy.core.devices import DeviceLike
from gradpy.engine.repeat import cannot_repeat
from gradpy.ops.generator import gpu_generator, gpu_generator_of, seed_gpus

__all__ = [
    "get_rng_state", "get_rng_state_all", "initial_seed", "manual_seed", "manual_seed_all", "seed", "seed_all",
    "set_rng_state", "set_rng_state_all",
]  # fmt: skip


def manual_seed(seed: int) -> None:
    """Seed the current GPU."""
    gpu_generator_of(None).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    """Seed every GPU."""
    seed_gpus(seed)


def seed() -> None:
    """Give the current GPU an unpredictable seed."""
    gpu_generator_of(None).seed()


def seed_all() -> None:
    """Give every GPU the same unpredictable seed."""
    cannot_repeat("takes an unpredictable seed")
    seed_gpus(secrets.randbits(63))


def initial_seed() -> int:
    """Return the current GPU's seed."""
    return gpu_generator_of(None).initial_seed()


def get_rng_state(device: DeviceLike | None = "gpu") -> Tensor:
    """Return the state of one GPU's generator, as a uint8 tensor on cpu."""
    return gpu_generator_of(device).get_state()


def set_rng_state(new_state: Tensor, device: DeviceLike | None = "gpu") -> None:
    """Take one GPU's generator back to a result of `get_rng_state`."""
    gpu_generator_of(device).set_state(new_state)


def get_rng_state_all() -> list[Tensor]:
    """Return the state of each GPU's generator."""
    return [gpu_generator(index).get_state() for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    """Go back to a result of `get_rng_state_all`."""
    for index, state in enumerate(new_states):
        gpu_generator(index).set_state(state)
