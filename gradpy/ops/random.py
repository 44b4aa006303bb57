"""Random tensors: new ones, and fills of existing ones."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Unpack

from gradpy.backends.base import Backend, Distribution
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, Shape, new_shape
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.base import Tensor, backend_of, number, op
from gradpy.ops.checks import refuse
from gradpy.ops.creation import Options, finish, resolve, sized
from gradpy.ops.elementwise import Operand, apply
from gradpy.ops.generator import Generator, draw

__all__ = ["rand", "rand_like", "randint", "randint_like", "randn", "randn_like", "randperm"]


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


def _integers(
    name: str, low: int, high: int, backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    low, high = operator.index(low), operator.index(high)
    if not 0 < high - low < 2**63:
        raise RuntimeError(f"{name} expects low to be less than high, by under 2**63, but got {low} and {high}")
    if (low < 0 and not dtype.is_signed) or (high > 2 and dtype is dtypes.bool_):
        raise RuntimeError(f"{name}: the range from {low} to {high} is out of bounds for {dtype}")
    for bound in low, high - 1:
        dtypes.check_fits(bound, dtype)
    return apply(_IN_RANGE, draw("bits", backend, dtypes.int64, shape, generator), low, high - low).to(dtype)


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
    backend, dtype = resolve("randint", options, dtypes.int64)
    return finish(_integers("randint", low, high, backend, dtype, new_shape((size,)), generator), options)


@op
def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """Return the integers below `n` in a random order."""
    backend, dtype = resolve("randperm", options, dtypes.int64)
    shape = new_shape((n,))
    dtypes.check_fits(n - 1, dtype)
    return finish(draw("bits", backend, dtypes.int64, shape, generator).argsort().to(dtype), options)


@op
def randint_like(
    input: Tensor,
    low: int = 0,
    high: int | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Like `randint`, with the shape, dtype and device of `input`."""
    backend, dtype = resolve("randint_like", options, input.dtype, backend_of(input))
    low, high = (0, low) if high is None else (low, high)
    return finish(_integers("randint_like", low, high, backend, dtype, input.shape, generator), options)


_STRETCH = Formula("uniform", lambda u, start, scale: start + u * scale, 3)


def _noise(kind: Distribution, input: Tensor, generator: Generator | None) -> Tensor:
    return draw(kind, backend_of(input), input.dtype, input.shape, generator)


# A draw is a multiple of 2^-24. A second one fills the gaps, which matter near zero.
_FINE = Formula("uniform", lambda u, v: s.minimum(u + (v + 2.0**-25) * 2.0**-24, 1 - 2.0**-24), 2)


def fine_uniform(like: Tensor, shape: Shape, generator: Generator | None) -> Tensor:
    """Uniform numbers strictly between 0 and 1, fine enough to give events rarer than 2^-24 their true odds."""
    return apply(_FINE, *draw("uniform", backend_of(like), like.dtype, (2, *shape), generator).unbind())


def _bounds(name: str, low: Any, high: Any, named: dict[str, Any]) -> tuple[Any, Any]:
    """PyTorch calls them `from` and `to`, and no Python parameter can be called `from`."""
    if unknown := named.keys() - {"from", "to"}:
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
    return named.get("from", low), named.get("to", high)


def uniform_(
    input: Tensor, a: float = 0.0, b: float = 1.0, *, generator: Generator | None = None, **bounds: float
) -> Tensor:
    """Fill with numbers drawn uniformly between `a` and `b`, which may also be named `from` and `to`."""
    a, b = _bounds("uniform_", a, b, bounds)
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


_EXACT_BELOW = {
    dtypes.bool_: 2,
    dtypes.uint8: 2**8,
    dtypes.int32: 2**31,
    dtypes.int64: 2**63,
    dtypes.float32: 2**24 + 1,
    dtypes.float64: 2**53 + 1,
}


def random_(
    input: Tensor, low: int | None = None, high: int | None = None, *, generator: Generator | None = None, **bounds: int
) -> Tensor:
    """Fill with integers from `low` up to but not including `high`, which may also be named `from` and `to`.
    One bound alone is the upper. With none, they range from zero over what the dtype holds exactly."""
    if high is None and not bounds:
        low, high = 0, low
    low, high = _bounds("random_", low or 0, high, bounds)
    backend, dtype = backend_of(input), input.dtype
    if high is None and dtype is dtypes.int64 and not low:
        return input.copy_(draw("bits", backend, dtype, input.shape, generator))
    high = _EXACT_BELOW[dtype] if high is None else high
    return input.copy_(_integers("random_", low, high, backend, dtype, input.shape, generator))


_EXPONENTIAL = Formula("exponential", lambda u, rate: -s.log1p(-u) / rate, 2)


def exponential_(input: Tensor, lambd: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from the exponential distribution of rate `lambd`. None is zero."""
    if not lambd > 0:
        raise RuntimeError(f"exponential_ expects lambd > 0, got {lambd}")
    return input.copy_(apply(_EXPONENTIAL, fine_uniform(input, input.shape, generator), lambd))


def log_normal_(input: Tensor, mean: float = 1.0, std: float = 2.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers whose logarithms are normally distributed."""
    if not std > 0:
        raise RuntimeError(f"log_normal_ expects std > 0, got {std}")
    return input.copy_(apply(_STRETCH, _noise("normal", input, generator), mean, std).exp_())


_CAUCHY = Formula("cauchy", lambda u, median, sigma: median + sigma * s.tan(math.pi * (u - 0.5)), 3)


def cauchy_(input: Tensor, median: float = 0.0, sigma: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from a Cauchy distribution."""
    if not sigma > 0:
        raise RuntimeError(f"cauchy_ expects sigma > 0, got {sigma}")
    return input.copy_(apply(_CAUCHY, _noise("uniform", input, generator), median, sigma))


_GEOMETRIC = Formula("geometric", lambda u, p: s.floor(s.log1p(-u) / s.log1p(-p)) + 1, 2)


def geometric_(input: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fill with the number of trials up to the first success, when each succeeds with probability `p`."""
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_ expects p to be in (0, 1), got {p}")
    return input.copy_(apply(_GEOMETRIC, draw("uniform", backend_of(input), dtypes.float32, input.shape, generator), p))


NO_PROBABILITY = Formula("probability", lambda p: s.logical_not((p >= 0) & (p <= 1)), 1, "to_bool")


def bernoulli_(input: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Fill with ones with probability `p`, and zeros otherwise."""
    if isinstance(p, Tensor):
        refuse(apply(NO_PROBABILITY, p), "bernoulli expects every p to be in [0, 1]")
    elif not 0 <= p <= 1:
        raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], got {p}")
    return input.copy_(draw("uniform", backend_of(input), dtypes.float32, input.shape, generator) < p)


class Methods:
    uniform_, normal_, bernoulli_ = uniform_, normal_, bernoulli_
    random_, exponential_ = random_, exponential_
    log_normal_, cauchy_, geometric_ = log_normal_, cauchy_, geometric_
