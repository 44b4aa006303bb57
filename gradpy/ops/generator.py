"""Generators. One is a seed and a count of draws; each device makes the numbers itself.

cpu and each GPU have a default generator. A script that names no device knows only of `default_generator`, so while
new tensors start on a GPU, seeding, saving and restoring that one does the same to the GPUs'.
"""

from __future__ import annotations

import copy
import math
import secrets
import threading
import zlib
from collections.abc import Sequence

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.base import Backend, Distribution
from gradpy.backends.cpu import CPU
from gradpy.backends.gpu.runtime import adapters
from gradpy.backends.registry import get_default_device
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
_STATE_BYTES = 16
_PYTORCH_STATE_BYTES = 5056


class Generator:
    """A source of random numbers. One that you make serves every device, whatever `device` says."""

    def __init__(self, device: DeviceLike = "cpu") -> None:
        self.device = devices.device(device)
        each_time(lambda: self._go_to(0, 0))

    def manual_seed(self, seed: int) -> Generator:
        """Restart the sequence that belongs to `seed`."""
        _restart(self._covered(), seed)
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
        counts = [(each._seed, each._draws) for each in self._covered() if each is not _unused_gpus]
        return memory.upload(CPU, np.array(counts, "<u8").reshape(-1).view(np.uint8))

    def set_state(self, new_state: Tensor) -> Generator:
        """Go back to a state from `get_state`. One that PyTorch saved serves as a seed."""
        if not isinstance(new_state, Tensor) or new_state.dtype is not dtypes.uint8:
            raise TypeError("a generator's state must be a uint8 tensor from get_state()")
        if new_state.shape == (_PYTORCH_STATE_BYTES,):
            return self.manual_seed(zlib.crc32(values_of(new_state).tobytes()))
        if new_state.ndim != 1 or not len(new_state) or len(new_state) % _STATE_BYTES:
            raise RuntimeError(
                f"a generator's state has shape [{_STATE_BYTES}], or a multiple of that, got {list(new_state.shape)}"
            )
        first, *gpus = np.ascontiguousarray(values_of(new_state)).view("<u8").reshape(-1, 2).tolist()
        if self is not default_generator:
            self._go_to(*(gpus[0] if gpus else first))  # the part that draws on the default device were using
        elif gpus:
            for each, count in zip([self, *_gpus_from(_current_gpu())], [first, *gpus]):
                each._go_to(*count)
        else:
            for each in self._covered():
                each._go_to(*first)
        return self

    def _covered(self) -> list[Generator]:
        """This generator, and those that it stands for."""
        if self is default_generator and get_default_device().type == "gpu":
            return [self, *_gpus_from(_current_gpu()), _unused_gpus]
        return [self]

    def _go_to(self, seed: int, draws: int) -> None:
        self._seed, self._draws = seed, draws

    def _next(self) -> tuple[int, int]:
        with _counting:
            self._draws += 1
            return self._seed, self._draws - 1


default_generator = Generator()
_gpus: dict[int, Generator] = {}  # by adapter. They are made when first used, as counting the adapters takes time.
_unused_gpus = Generator("gpu")  # the state that those start from


def gpu_generator(index: int) -> Generator:
    """The default generator of an adapter."""
    if index not in _gpus:
        made = copy.copy(_unused_gpus)
        made.device = devices.device(index)
        _gpus.setdefault(index, made)
    return _gpus[index]


def gpu_generator_of(device: DeviceLike | None) -> Generator:
    """The default generator of a GPU that a user has named, or of the current one."""
    chosen = devices.device("gpu" if device is None else device)
    if chosen.type != "gpu":
        raise ValueError(f"Expected a GPU device, but got {chosen}")
    if chosen.index and chosen.index >= (count := adapters.usable_count()):
        raise IndexError(f"There is no {chosen}: the number of GPUs is {count}")
    return gpu_generator(_current_gpu() if chosen.index is None else chosen.index)


def is_default(generator: Generator) -> bool:
    return generator is default_generator or generator in _gpus.values()


def _current_gpu() -> int:
    return adapters.current_index() if adapters.usable_count() else 0  # scripts seed the GPU even if there is none


def _gpus_from(first: int) -> list[Generator]:
    """The generator of each GPU. Putting the current one first lets a rank load the state that another has saved."""
    others = sorted({*range(adapters.usable_count())} - {first})
    return [gpu_generator(index) for index in (first, *others)]


def _checked(seed: int) -> int:
    seed = int(seed)
    if not -(2**63) <= seed < 2**64:
        raise ValueError(f"a seed must fit in 64 bits, got {seed}")
    return seed % 2**64


def _restart(generators: Sequence[Generator], seed: int) -> None:
    """`_unused_gpus` stands for every GPU here, since a replay may find more of them in use."""
    seed = _checked(seed)

    def restart() -> None:
        for each in [*generators, *(_gpus.values() if _unused_gpus in generators else ())]:
            each._go_to(seed, 0)

    each_time(restart)


class RandomState:
    """Where some generators stand, by default those of cpu and of every GPU. `compile` can replay its use."""

    def __init__(self, generators: Sequence[Generator] | None = None) -> None:
        self._chosen = generators
        self._counts: dict[Generator, tuple[int, int]] = {}
        each_time(self._save)

    def restore(self) -> None:
        each_time(self._restore)

    def _generators(self) -> Sequence[Generator]:
        return [default_generator, _unused_gpus, *_gpus.values()] if self._chosen is None else self._chosen

    def _save(self) -> None:
        self._counts = {each: (each._seed, each._draws) for each in self._generators()}

    def _restore(self) -> None:
        for each in self._generators():
            each._go_to(*self._counts[each if each in self._counts else _unused_gpus])


def seed_gpus(seed: int) -> None:
    _restart([_unused_gpus], seed)


def manual_seed(seed: int) -> Generator:
    """Seed cpu and every GPU. One seed gives the same numbers on one adapter, but not PyTorch's."""
    _restart([default_generator, _unused_gpus], seed)
    return default_generator


def seed() -> int:
    """Give cpu and every GPU the same unpredictable seed, and return it."""
    cannot_repeat("takes an unpredictable seed")
    return manual_seed(secrets.randbits(63))._seed


def initial_seed() -> int:
    """Return the seed of cpu's generator."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """Return the state of cpu's generator and, if the default device is a GPU, of the GPUs' too."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Go back to a result of `get_rng_state`."""
    default_generator.set_state(new_state)


def draw(
    kind: Distribution, backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    """The next draw of `generator`, or of the device's default one. For a narrow float, it comes as float32."""
    if dtype.is_complex and kind != "bits":  # its two parts share a normal draw's variance
        real, imaginary = draw(kind, backend, dtype.to_real(), (2, *shape), generator).unbind()
        return (real + imaginary * 1j) * (math.sqrt(0.5) if kind == "normal" else 1)
    layout = contiguous(dtypes.accumulator(dtype), tuple(shape))
    if kind != "bits" and not dtype.is_floating_point:
        raise NotImplementedError(f"{kind} sampling is not implemented for {dtype}: it needs floating point input")
    if backend.device.type == "meta":  # it has no values, so it uses up none
        return random_numbers(kind, backend, layout, 0, 0)
    if generator is None or generator is default_generator:
        index = backend.device.index
        generator = default_generator if index is None else gpu_generator(index)
    return random_numbers(kind, backend, layout, *each_time(generator._next))


seed()
