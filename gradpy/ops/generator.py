"""Generators. One is a seed and a count of draws; each device makes the numbers itself."""

from __future__ import annotations

import secrets
import threading
import zlib

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.base import Backend, Distribution
from gradpy.backends.cpu import CPU
from gradpy.core import devices, dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.layout import contiguous
from gradpy.core.shapes import Shape
from gradpy.engine.repeat import cannot_repeat, each_time
from gradpy.primitives import memory
from gradpy.primitives.memory import values_of
from gradpy.primitives.random import random_numbers

__all__ = ["Generator", "default_generator", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]

_counting = threading.Lock()
_PYTORCH_STATE_BYTES = 5056


class Generator:
    """A source of random numbers. One generator serves every device, whatever `device` says."""

    def __init__(self, device: DeviceLike = "cpu") -> None:
        self.device = devices.device(device)
        self.manual_seed(0)

    def manual_seed(self, seed: int) -> Generator:
        """Restart the sequence that belongs to `seed`."""
        seed = int(seed)
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"a seed must fit in 64 bits, got {seed}")
        each_time(lambda: self._go_to(seed % 2**64, 0))
        return self

    def seed(self) -> int:
        """Restart from an unpredictable seed, and return it."""
        cannot_repeat("takes an unpredictable seed")
        return self.manual_seed(secrets.randbits(63))._seed

    def initial_seed(self) -> int:
        """Return the current seed."""
        cannot_repeat("reads a generator's seed")
        return self._seed

    def get_state(self) -> Tensor:
        """Return the state as a uint8 tensor on cpu."""
        cannot_repeat("reads a generator's state")
        return memory.upload(CPU, np.array([self._seed, self._draws], "<u8").view(np.uint8))

    def set_state(self, new_state: Tensor) -> Generator:
        """Go back to a state from `get_state`. One that PyTorch saved serves as a seed."""
        if not isinstance(new_state, Tensor) or new_state.dtype is not dtypes.uint8:
            raise TypeError("a generator's state must be a uint8 tensor from get_state()")
        if new_state.shape == (_PYTORCH_STATE_BYTES,):
            return self.manual_seed(zlib.crc32(values_of(new_state).tobytes()))
        if new_state.shape != (16,):
            raise RuntimeError(f"a generator's state has shape [16], got {list(new_state.shape)}")
        self._go_to(*np.ascontiguousarray(values_of(new_state)).view("<u8").tolist())
        return self

    def _go_to(self, seed: int, draws: int) -> None:
        self._seed, self._draws = seed, draws

    def _follow(self, other: Generator) -> Generator:
        """Take on the state of `other`."""
        each_time(lambda: self._go_to(other._seed, other._draws))
        return self

    def _next(self) -> tuple[int, int]:
        with _counting:
            self._draws += 1
            return self._seed, self._draws - 1


default_generator = Generator()
default_generator.seed()


def manual_seed(seed: int) -> Generator:
    """Seed the default generator. One seed gives the same numbers on one adapter, but not PyTorch's."""
    return default_generator.manual_seed(seed)


def seed() -> int:
    """Give the default generator an unpredictable seed, and return it."""
    return default_generator.seed()


def initial_seed() -> int:
    """Return the default generator's seed."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """Return the default generator's state."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Restore the default generator's state."""
    default_generator.set_state(new_state)


def draw(
    kind: Distribution, backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    """A new tensor from the generator's next draw."""
    source = default_generator if generator is None else generator
    if kind != "bits" and not dtype.is_floating_point:
        raise NotImplementedError(f"{kind} sampling is not implemented for {dtype}: it needs floating point input")
    return random_numbers(kind, backend, contiguous(dtype, tuple(shape)), *each_time(source._next))
