"""Drawing from distributions that tensors describe."""

from __future__ import annotations

from typing import Unpack

from gradpy.core import shapes
from gradpy.core.shapes import Dims
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.base import Tensor, backend_of, op, require_float
from gradpy.ops.checks import refuse
from gradpy.ops.creation import Options, empty, finish
from gradpy.ops.elementwise import Operand, apply, result_type
from gradpy.ops.generator import Generator, draw
from gradpy.ops.random import fine_uniform
from gradpy.ops.record import record
from gradpy.ops.searching import searchsorted

__all__ = ["bernoulli", "multinomial", "normal"]


def _flat(grad: Tensor, shape: shapes.Shape) -> Tensor:
    """A sample counts as a step function of its distribution's parameters."""
    return grad.new_zeros(shape)


@op
def bernoulli(input: Tensor, p: float | None = None, *, generator: Generator | None = None) -> Tensor:
    """Return ones with the probabilities in `input`, or with probability `p`, and zeros otherwise."""
    if p is None:
        require_float("bernoulli", input)
    result = input.new_empty(input.shape).bernoulli_(input.detach() if p is None else p, generator=generator)
    return record("bernoulli", result, (input, _flat, input.shape))


_SCALED = Formula("normal", lambda noise, mean, std: mean + noise * std, 3)
_NO_SPREAD = Formula("normal", lambda std: s.logical_not(std >= 0), 1, "to_bool")


@op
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
    result = apply(_SCALED, noise, mean, std).detach()
    return record("normal", result, *((each, _flat, each.shape) for each in tensors))


# Each category waits an exponential time at its own rate, and the first to finish are drawn. This is minus the
# logarithm of that time, so the best of a row is finite just when the row's weights are valid.
_EARLINESS = Formula("multinomial", lambda weight, u: s.log(weight) - s.log(-s.log1p(-u)), 2)
_NOT_FINITE = Formula("multinomial", lambda best: s.logical_not(s.isfinite(best)), 1, "to_bool")
_OUT_OF_RANGE = Formula(
    "multinomial", lambda least, most: s.logical_not((least >= 0) & (most > 0) & s.isfinite(most)), 2, "to_bool"
)
_BAD_WEIGHTS = "multinomial: a probability tensor contains inf, nan or an element < 0, or has a row of zeros"


@op
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    """Draw indices in proportion to the weights in a vector, or in each row of a matrix.

    Weights that are negative, not finite or all zero raise `RuntimeError`: on the GPU, at the next read.
    """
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


class Methods:
    bernoulli, multinomial = bernoulli, multinomial
