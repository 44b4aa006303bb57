"""The sets in which the parameters and samples of a distribution lie."""

from __future__ import annotations

from collections.abc import Callable

from gradpy._tensor import Tensor
from gradpy.core.dtypes import finfo

__all__ = [
    "Constraint", "boolean", "greater_than", "independent", "integer_interval", "interval", "less_than",
    "lower_cholesky", "nonnegative", "one_hot", "positive", "real", "real_vector", "simplex", "unit_interval",
]  # fmt: skip

Bound = Tensor | float


class Constraint:
    """A set of values, each of which spans the last `event_dim` dimensions of a tensor."""

    is_discrete = False
    event_dim = 0

    def check(self, value: Tensor) -> Tensor:
        """Return which values are in the set."""
        raise NotImplementedError(f"{type(self).__name__} does not define check")


class _Where(Constraint):
    """The values that pass a test."""

    def __init__(
        self, text: str, test: Callable[..., Tensor], *args: object, dims: int = 0, discrete: bool = False
    ) -> None:
        self._text, self._test, self._args, self.event_dim, self.is_discrete = text, test, args, dims, discrete

    def check(self, value: Tensor) -> Tensor:
        return self._test(value, *self._args)

    def __repr__(self) -> str:
        return self._text.format(*self._args)  # only now, as showing a tensor reads it


def greater_than(lower_bound: Bound) -> Constraint:
    """The numbers above a bound."""
    return _Where("GreaterThan(lower_bound={})", lambda x, low: x > low, lower_bound)


def less_than(upper_bound: Bound) -> Constraint:
    """The numbers below a bound."""
    return _Where("LessThan(upper_bound={})", lambda x, high: x < high, upper_bound)


def interval(lower_bound: Bound, upper_bound: Bound) -> Constraint:
    """The numbers from one bound to the other, with both."""
    text = "Interval(lower_bound={}, upper_bound={})"
    return _Where(text, lambda x, low, high: (x >= low) & (x <= high), lower_bound, upper_bound)


def integer_interval(lower_bound: Bound, upper_bound: Bound) -> Constraint:
    """The whole numbers from one bound to the other, with both."""
    text = "IntegerInterval(lower_bound={}, upper_bound={})"
    return _Where(text, lambda x, low, high: x.clamp(low, high).floor() == x, lower_bound, upper_bound, discrete=True)


def independent(base_constraint: Constraint, reinterpreted_batch_ndims: int) -> Constraint:
    """The values of that many more dimensions whose every part is in `base_constraint`."""
    return _Where(
        "IndependentConstraint({}, {})",
        lambda x, base, count: base.check(x).all(tuple(range(-count, 0))),
        base_constraint,
        reinterpreted_batch_ndims,
        dims=base_constraint.event_dim + reinterpreted_batch_ndims,
        discrete=base_constraint.is_discrete,
    )


def widened(constraint: Constraint, dims: int) -> Constraint:
    """The same set, with events of `dims` dimensions."""
    return independent(constraint, dims - constraint.event_dim) if dims > constraint.event_dim else constraint


def _on_simplex(x: Tensor) -> Tensor:
    slack = 2 * finfo(x.dtype).eps if x.dtype._narrow_float else 1e-6  # rounded shares do not add up exactly
    return (x >= 0).all(-1) & ((x.sum(-1) - 1).abs() < slack)


real: Constraint = _Where("Real()", lambda x: x == x)
real_vector = independent(real, 1)
positive = greater_than(0.0)
nonnegative: Constraint = _Where("GreaterThanEq(lower_bound=0.0)", lambda x: x >= 0)
unit_interval = interval(0.0, 1.0)
boolean: Constraint = _Where("Boolean()", lambda x: (x == 0) | (x == 1), discrete=True)
simplex: Constraint = _Where("Simplex()", _on_simplex, dims=1)
one_hot: Constraint = _Where("OneHot()", lambda x: boolean.check(x).all(-1) & (x.sum(-1) == 1), dims=1, discrete=True)
lower_cholesky: Constraint = _Where(
    "LowerCholesky()", lambda x: (x.tril() == x).all((-2, -1)) & (x.diagonal(0, -2, -1) > 0).all(-1), dims=2
)
