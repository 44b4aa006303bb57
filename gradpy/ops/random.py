"""Random tensors. A generator is a seed and a count of draws; each device makes the numbers itself."""

from __future__ import annotations

import operator
import secrets
import threading
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from gradpy.backends.base import Backend, Distribution
from gradpy.backends.cpu import CPU
from gradpy.core import devices, dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Dims, Shape, new_shape
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops import host
from gradpy.ops.base import Tensor, allocate, backend_of, number, op, require_float, wrap
from gradpy.ops.creation import Options, finish, resolve, sized
from gradpy.ops.elementwise import Operand, apply

__all__ = [
    "Generator", "default_generator", "get_rng_state", "initial_seed", "manual_seed", "rand", "rand_like",
    "randint", "randn", "randn_like", "randperm", "seed", "set_rng_state",
]  # fmt: skip

_counting = threading.Lock()


class Generator:
    """A source of random numbers. One generator serves every device, whatever `device` says."""

    def __init__(self, device: DeviceLike = "cpu") -> None:
        self.device = devices.device(device)
        self._seed, self._draws = 0, 0

    def manual_seed(self, seed: int) -> Generator:
        """Restart the sequence that belongs to `seed`."""
        seed = int(seed)
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"a seed must fit in 64 bits, got {seed}")
        self._seed, self._draws = seed % 2**64, 0
        return self

    def seed(self) -> int:
        """Restart from an unpredictable seed, and return it."""
        return self.manual_seed(secrets.randbits(63))._seed

    def initial_seed(self) -> int:
        """Return the current seed."""
        return self._seed

    def get_state(self) -> Tensor:
        """Return the state as a uint8 tensor on cpu."""
        return wrap(CPU.upload(np.array([self._seed, self._draws], "<u8").view(np.uint8)))

    def set_state(self, new_state: Tensor) -> Generator:
        """Go back to a state from `get_state`."""
        if not isinstance(new_state, Tensor) or new_state.dtype is not dtypes.uint8:
            raise TypeError("a generator's state must be a uint8 tensor from get_state()")
        if new_state.shape != (16,):
            raise RuntimeError(f"a generator's state has shape [16], got {list(new_state.shape)}")
        self._seed, self._draws = np.ascontiguousarray(host.values_of(new_state)).view("<u8").tolist()
        return self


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
    result = allocate(backend, dtype, tuple(shape))
    if kind != "bits":
        require_float(f"{kind} sampling", result)
    with _counting:
        turn = source._draws
        source._draws += 1
    backend.random(kind, source._seed, turn, result._array)
    return result


@op
def rand(
    *args: Dims, size: Dims | None = None, generator: Generator | None = None, **options: Unpack[Options]
) -> Tensor:
    """Return numbers drawn uniformly from 0 up to but not including 1."""
    backend, dtype = resolve("rand", options, dtypes.float32)
    return finish(draw("uniform", backend, dtype, new_shape(sized(args, size)), generator), options)


@op
def randn(
    *args: Dims, size: Dims | None = None, generator: Generator | None = None, **options: Unpack[Options]
) -> Tensor:
    """Return numbers drawn from the standard normal distribution."""
    backend, dtype = resolve("randn", options, dtypes.float32)
    return finish(draw("normal", backend, dtype, new_shape(sized(args, size)), generator), options)


@op
def rand_like(input: Tensor, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """Like `rand`, with the shape, dtype and device of `input`."""
    backend, dtype = resolve("rand_like", options, input.dtype, backend_of(input))
    return finish(draw("uniform", backend, dtype, input.shape, generator), options)


@op
def randn_like(input: Tensor, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """Like `randn`, with the shape, dtype and device of `input`."""
    backend, dtype = resolve("randn_like", options, input.dtype, backend_of(input))
    return finish(draw("normal", backend, dtype, input.shape, generator), options)


_IN_RANGE = Formula("randint", lambda bits, low, count: low + s.fmod(bits, count), 3)


@op
def randint(
    low: int = 0,
    high: Any = None,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return integers drawn uniformly from `low` up to but not including `high`. `low` may be left out."""
    if size is None:
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    if not isinstance(size, Sequence):
        raise TypeError(f"randint(): size must be a tuple of ints, got {size!r}")
    low, high = operator.index(low), operator.index(high)
    if not 0 < high - low < 2**63:
        raise RuntimeError(f"randint expects low to be less than high, by under 2**63, but got {low} and {high}")
    backend, dtype = resolve("randint", options, dtypes.int64)
    for bound in low, high - 1:
        dtypes.check_fits(bound, dtype)
    bits = draw("bits", backend, dtypes.int64, new_shape((size,)), generator)
    return finish(apply(_IN_RANGE, bits, low, high - low).to(dtype), options)


@op
def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """Return the integers below `n` in a random order."""
    backend, dtype = resolve("randperm", options, dtypes.int64)
    shape = new_shape((n,))
    dtypes.check_fits(n - 1, dtype)
    return finish(draw("bits", backend, dtypes.int64, shape, generator).argsort().to(dtype), options)


_STRETCH = Formula("uniform", lambda u, start, scale: start + u * scale, 3)


def _noise(kind: Distribution, input: Tensor, generator: Generator | None) -> Tensor:
    return draw(kind, backend_of(input), input.dtype, input.shape, generator)


def uniform_(input: Tensor, a: float = 0.0, b: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn uniformly between `a` and `b`."""
    a, b = number("uniform_", a), number("uniform_", b)
    if not a <= b:
        raise RuntimeError(f"uniform_ expects a range from a lower to a higher bound, got {a} and {b}")
    return input.copy_(apply(_STRETCH, _noise("uniform", input, generator), a, b - a))


def normal_(input: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from a normal distribution."""
    mean, std = number("normal_", mean), number("normal_", std)
    if not std >= 0:
        raise RuntimeError(f"normal_ expects std >= 0, got {std}")
    return input.copy_(apply(_STRETCH, _noise("normal", input, generator), mean, std))


def bernoulli_(input: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Fill with ones with probability `p`, and zeros otherwise."""
    if not isinstance(p, Tensor) and not 0 <= p <= 1:
        raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], got {p}")
    return input.copy_(draw("uniform", backend_of(input), dtypes.float32, input.shape, generator) < p)


class Methods:
    uniform_, normal_, bernoulli_ = uniform_, normal_, bernoulli_
