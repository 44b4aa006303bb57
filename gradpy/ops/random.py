"""Random tensors: new ones, fills of existing ones, and draws from distributions that tensors describe."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Unpack

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.backends.base import Backend, Distribution
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout
from gradpy.core.shapes import Dims, Shape, new_shape
from gradpy.formula import scalar as s
from gradpy.formula.expr import with_grad
from gradpy.formula.formula import Formula
from gradpy.ops import counts
from gradpy.ops.checks import NO_PROBABILITY, refuse, require_float, sized
from gradpy.ops.creation import LikeOptions, Options, empty, finish, fresh_like, resolve
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.ops.generator import Generator, draw
from gradpy.ops.precision import in_float32
from gradpy.ops.sorting import searchsorted
from gradpy.ops.views import broadcast_tensors
from gradpy.primitives.bind import backend_of
from gradpy.primitives.copy import copied
from gradpy.primitives.pointwise import Operand, apply, apply_to, number, result_type


@op(FUNCTION)
def rand(
    *args: Dims, size: Dims | None = None, generator: Generator | None = None, **options: Unpack[Options]
) -> Tensor:
    """Return numbers drawn uniformly from 0 up to but not including 1."""
    backend, dtype = resolve("rand", options, dtypes.default())
    return finish(_below(draw("uniform", backend, dtype, new_shape(sized(args, size)), generator), dtype), options)


@op(FUNCTION)
def randn(
    *args: Dims, size: Dims | None = None, generator: Generator | None = None, **options: Unpack[Options]
) -> Tensor:
    """Return numbers drawn from the standard normal distribution."""
    backend, dtype = resolve("randn", options, dtypes.default())
    return finish(draw("normal", backend, dtype, new_shape(sized(args, size)), generator).to(dtype), options)


@op(FUNCTION)
def rand_like(input: Tensor, *, generator: Generator | None = None, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `rand`, with the shape, dtype and device of `input`."""
    backend, layout = fresh_like("rand_like", input, options)
    numbers = _below(draw("uniform", backend, layout.dtype, layout.shape, generator), layout.dtype)
    return finish(_laid_out(numbers, layout), options)


@op(FUNCTION)
def randn_like(input: Tensor, *, generator: Generator | None = None, **options: Unpack[LikeOptions]) -> Tensor:
    """Like `randn`, with the shape, dtype and device of `input`."""
    backend, layout = fresh_like("randn_like", input, options)
    return finish(_laid_out(draw("normal", backend, layout.dtype, layout.shape, generator), layout), options)


def _below(uniform: Tensor, dtype: dtypes.dtype, low: float = 0, high: float = 1) -> Tensor:
    """Uniform numbers in `dtype`. Those that round up to `high` start again at `low`."""
    rounded = uniform.to(dtype)
    return rounded if rounded is uniform else rounded.masked_fill_(rounded == high, low)


def _laid_out(numbers: Tensor, layout: Layout) -> Tensor:
    """By a copy, so that one seed gives each element the same number in any layout."""
    return numbers if numbers._array.layout == layout else copied("clone", numbers, layout)


_IN_RANGE = Formula("randint", lambda bits, low, count: low + s.fmod(bits, count), 3)


def _refuse_complex(name: str, dtype: dtypes.dtype) -> None:
    if dtype.is_complex:
        raise NotImplementedError(f"{name} is not implemented for {dtype}")


def _integers(
    name: str, low: int, high: int, backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    low, high = operator.index(low), operator.index(high)
    _refuse_complex(name, dtype)
    if not 0 < high - low < 2**63:
        raise RuntimeError(f"{name} expects low to be less than high, by under 2**63, but got {low} and {high}")
    if (low < 0 and not dtype.is_signed) or (high > 2 and dtype is dtypes.bool_):
        raise RuntimeError(f"{name}: the range from {low} to {high} is out of bounds for {dtype}")
    for bound in low, high - 1:
        dtypes.check_fits(bound, dtype)
    return apply(_IN_RANGE, draw("bits", backend, dtypes.int64, shape, generator), low, high - low).to(dtype)


@op(FUNCTION)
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


@op(FUNCTION)
def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """Return the integers below `n` in a random order."""
    backend, dtype = resolve("randperm", options, dtypes.int64)
    shape = new_shape((n,))
    dtypes.check_fits(n - 1, dtype)
    return finish(draw("bits", backend, dtypes.int64, shape, generator).argsort().to(dtype), options)


@op(FUNCTION)
def randint_like(
    input: Tensor,
    low: int = 0,
    high: int | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[LikeOptions],
) -> Tensor:
    """Like `randint`, with the shape, dtype and device of `input`."""
    backend, layout = fresh_like("randint_like", input, options)
    low, high = (0, low) if high is None else (low, high)
    numbers = _integers("randint_like", low, high, backend, layout.dtype, layout.shape, generator)
    return finish(_laid_out(numbers, layout), options)


_STRETCH = Formula("uniform", lambda u, start, scale: start + u * scale, 3)


def _noise(kind: Distribution, input: Tensor, generator: Generator | None) -> Tensor:
    return draw(kind, backend_of(input), input.dtype, input.shape, generator)


def _in_each_part(value: float, input: Tensor) -> Any:
    return complex(value, value) if input.is_complex() else value


# A draw is a multiple of 2^-24. A second one fills the gaps, which matter near zero.
_FINE = Formula("uniform", lambda u, v: s.minimum(u + (v + 2.0**-25) * 2.0**-24, 1 - 2.0**-24), 2)


def fine_uniform(like: Tensor, shape: Shape, generator: Generator | None) -> Tensor:
    """Uniform numbers strictly between 0 and 1, fine enough to give events rarer than 2^-24 their true odds."""
    require_float("sampling", like)
    return apply(_FINE, *draw("uniform", backend_of(like), like.dtype, (2, *shape), generator).unbind())


def _bounds(name: str, low: Any, high: Any, named: dict[str, Any]) -> tuple[Any, Any]:
    """PyTorch calls them `from` and `to`, and no Python parameter can be called `from`."""
    if unknown := named.keys() - {"from", "to"}:
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
    return named.get("from", low), named.get("to", high)


@op(METHOD)
def uniform_(
    input: Tensor, a: float = 0.0, b: float = 1.0, *, generator: Generator | None = None, **bounds: float
) -> Tensor:
    """Fill with numbers drawn uniformly between `a` and `b`, which may also be named `from` and `to`."""
    a, b = _bounds("uniform_", a, b, bounds)
    a, b = number("uniform_", a), number("uniform_", b)
    if not a <= b:
        raise RuntimeError(f"uniform_ expects a range from a lower to a higher bound, got {a} and {b}")
    numbers = apply(_STRETCH, _noise("uniform", input, generator), _in_each_part(a, input), b - a)
    return input.copy_(_below(numbers, input.dtype, a, b))


@op(METHOD)
def normal_(input: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from a normal distribution."""
    mean, std = number("normal_", mean), number("normal_", std)
    if not std >= 0:
        raise RuntimeError(f"normal_ expects std >= 0, got {std}")
    return input.copy_(apply(_STRETCH, _noise("normal", input, generator), _in_each_part(mean, input), std))


def _exact_below(dtype: dtypes.dtype) -> int:
    if dtype.is_floating_point:
        return int(2 / dtypes.finfo(dtype).eps) + 1
    return 2 if dtype is dtypes.bool_ else dtypes.iinfo(dtype).max + 1


@op(METHOD)
def random_(
    input: Tensor, low: int | None = None, high: int | None = None, *, generator: Generator | None = None, **bounds: int
) -> Tensor:
    """Fill with integers from `low` up to but not including `high`, which may also be named `from` and `to`.
    One bound alone is the upper. With none, they range from zero over what the dtype holds exactly."""
    if high is None and not bounds:
        low, high = 0, low
    low, high = _bounds("random_", low or 0, high, bounds)
    backend, dtype = backend_of(input), input.dtype
    _refuse_complex("random_", dtype)
    if high is None and dtype is dtypes.int64 and not low:
        return input.copy_(draw("bits", backend, dtype, input.shape, generator))
    high = _exact_below(dtype) if high is None else high
    return input.copy_(_integers("random_", low, high, backend, dtype, input.shape, generator))


_EXPONENTIAL = Formula("exponential", lambda u, rate: -s.log1p(-u) / rate, 2)


@op(METHOD)
def exponential_(input: Tensor, lambd: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from the exponential distribution of rate `lambd`. None is zero."""
    if not lambd > 0:
        raise RuntimeError(f"exponential_ expects lambd > 0, got {lambd}")
    return input.copy_(apply(_EXPONENTIAL, fine_uniform(input, input.shape, generator), lambd))


@op(METHOD)
def log_normal_(input: Tensor, mean: float = 1.0, std: float = 2.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers whose logarithms are normally distributed."""
    if not std > 0:
        raise RuntimeError(f"log_normal_ expects std > 0, got {std}")
    require_float("log_normal_", input)
    return input.copy_(apply(_STRETCH, _noise("normal", input, generator), mean, std).exp_())


_CAUCHY = Formula("cauchy", lambda u, median, sigma: median + sigma * s.tan(math.pi * (u - 0.5)), 3)


@op(METHOD)
def cauchy_(input: Tensor, median: float = 0.0, sigma: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from a Cauchy distribution."""
    if not sigma > 0:
        raise RuntimeError(f"cauchy_ expects sigma > 0, got {sigma}")
    require_float("cauchy_", input)
    return input.copy_(apply(_CAUCHY, _noise("uniform", input, generator), median, sigma))


_GEOMETRIC = Formula("geometric", lambda u, p: s.floor(s.log1p(-u) / s.log1p(-p)) + 1, 2)


@op(METHOD)
def geometric_(input: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fill with the number of trials up to the first success, when each succeeds with probability `p`."""
    _refuse_complex("geometric_", input.dtype)
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_ expects p to be in (0, 1), got {p}")
    return input.copy_(apply(_GEOMETRIC, draw("uniform", backend_of(input), dtypes.float32, input.shape, generator), p))


@op(METHOD)
def bernoulli_(input: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Fill with ones with probability `p`, and zeros otherwise."""
    _refuse_complex("bernoulli_", input.dtype)
    if isinstance(p, Tensor):
        refuse(apply(NO_PROBABILITY, p), "bernoulli expects every p to be in [0, 1]")
    elif not 0 <= p <= 1:
        raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], got {p}")
    return input.copy_(draw("uniform", backend_of(input), dtypes.float32, input.shape, generator) < p)


# A sample counts as a step function of its distribution's parameters, so they get a gradient of zero.
_SAMPLE = Formula("bernoulli", lambda sample, p: sample, 2)


@op
def bernoulli(input: Tensor, p: float | None = None, *, generator: Generator | None = None) -> Tensor:
    """Return ones with the probabilities in `input`, or with probability `p`, and zeros otherwise."""
    if p is None:
        require_float("bernoulli", input)
    result = input.new_empty(input.shape).bernoulli_(input.detach() if p is None else p, generator=generator)
    return apply(_SAMPLE, result, input) if tracked(input) else result


def _uniform_tensors(like: Tensor, generator: Generator | None) -> counts.Uniform:
    return lambda count: fine_uniform(like, (count, *like.shape), generator).unbind()


@op(FUNCTION)
@in_float32
def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    """Return counts drawn from Poisson distributions with the means in `input`."""
    require_float("poisson", input)
    rate = input.detach().contiguous()
    refuse(apply(_NO_SPREAD, rate), "poisson expects every rate to be >= 0")
    result = counts.poisson_counts(rate, _uniform_tensors(rate, generator))
    return apply(_SAMPLE, result, input) if tracked(input) else result


@op(FUNCTION)
@in_float32
def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    """Return the number of successes in `count` trials, each with the probability `prob`."""
    if not (count.is_floating_point() and prob.is_floating_point()):
        raise ValueError(f"binomial needs floating point input, got {count.dtype} and {prob.dtype}")
    trials, chance = broadcast_tensors(count.detach().contiguous().clamp(min=0), prob.detach().contiguous().clamp(0, 1))
    return counts.binomial_counts(trials, chance, _uniform_tensors(chance, generator))


_SCALED = Formula("normal", with_grad(lambda *args: ())(lambda noise, mean, std: mean + noise * std), 3)
_NO_SPREAD = Formula("normal", lambda std: s.logical_not(std >= 0), 1, "to_bool")


@op(FUNCTION)
def normal(
    mean: Operand = 0.0,
    std: Operand = 1.0,
    size: Dims | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return normally distributed numbers. `mean` and `std` are tensors that broadcast, or numbers with a `size`."""
    if size is not None:
        return finish(empty(size, **options).detach().normal_(mean, std, generator=generator), options)  # type: ignore[arg-type]
    tensors = [each for each in (mean, std) if isinstance(each, Tensor)]
    if not tensors or options:
        raise TypeError("normal() takes a tensor as mean or std, or else two numbers, a size and any options")
    if isinstance(std, Tensor):
        refuse(apply(_NO_SPREAD, std), "normal expects every std to be >= 0")
    elif not std >= 0:
        raise RuntimeError(f"normal expects std >= 0, got {std}")
    shape = shapes.broadcast("normal", *(each.shape for each in tensors))
    noise = draw("normal", backend_of(tensors[0]), result_type(*tensors), shape, generator)
    return apply_to(result_type(*tensors), _SCALED, noise, mean, std)


# Each category waits an exponential time at its own rate, and the first to finish are drawn. This is minus the
# logarithm of that time, so the best of a row is finite just when the row's weights are valid.
_EARLINESS = Formula("multinomial", lambda weight, u: s.log(weight) - s.log(-s.log1p(-u)), 2)
_NOT_FINITE = Formula("multinomial", lambda best: s.logical_not(s.isfinite(best)), 1, "to_bool")
_OUT_OF_RANGE = Formula(
    "multinomial", lambda least, most: s.logical_not((least >= 0) & (most > 0) & s.isfinite(most)), 2, "to_bool"
)
_BAD_WEIGHTS = "multinomial: a probability tensor contains inf, nan or an element < 0, or has a row of zeros"


@op
@in_float32
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    """Draw indices in proportion to the weights in a vector, or in each row of a matrix.

    Weights that are negative, not finite or all zero raise `RuntimeError`: on the GPU, at the next read.
    """
    num_samples = operator.index(num_samples)
    if input.ndim not in (1, 2) or not input.dtype.is_floating_point:
        raise RuntimeError(
            f"multinomial needs a floating point vector or matrix, got {input.dtype} of shape {list(input.shape)}"
        )
    weights, count = input.detach(), input.shape[-1]
    if num_samples <= 0 or not count or (num_samples > count and not replacement):
        raise RuntimeError(f"multinomial cannot draw {num_samples} samples of {count} with replacement={replacement}")
    if num_samples == 1 or not replacement:
        best, drawn = apply(_EARLINESS, weights, fine_uniform(weights, weights.shape, generator)).topk(num_samples)
        refuse(apply(_NOT_FINITE, best[..., 0]), _BAD_WEIGHTS)
        return drawn
    # In rising order, rounding can neither lose a small weight from the running total nor give a zero any of it.
    weights, order = weights.sort()
    most = weights[..., -1:]
    refuse(apply(_OUT_OF_RANGE, weights[..., :1], most), _BAD_WEIGHTS)
    totals = (weights / most).cumsum(-1)
    targets = fine_uniform(weights, (*weights.shape[:-1], num_samples), generator) * totals[..., -1:]
    return order.gather(-1, searchsorted(totals[..., :-1], targets, right=True))
