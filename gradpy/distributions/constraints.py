"""The sets in which the parameters and samples of a distribution lie."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gradpy import linalg
from gradpy._tensor import Tensor
from gradpy.core.dtypes import accumulator, finfo
from gradpy.ops import joining

__all__ = [
    "Constraint", "MixtureSameFamilyConstraint", "boolean", "cat", "corr_cholesky", "dependent", "dependent_property",
    "greater_than", "greater_than_eq", "half_open_interval", "independent", "integer_interval", "interval",
    "is_dependent", "less_than", "lower_cholesky", "lower_triangular", "multinomial", "nonnegative",
    "nonnegative_integer", "one_hot", "positive", "positive_definite", "positive_integer", "positive_semidefinite",
    "real", "real_vector", "simplex", "square", "stack", "symmetric", "unit_interval",
]  # fmt: skip

Bound = Tensor | float


class Constraint:
    """A set of values, each of which spans the last `event_dim` dimensions of a tensor."""

    is_discrete = False
    event_dim = 0

    def check(self, value: Tensor) -> Tensor:
        """Return which values are in the set."""
        raise NotImplementedError(f"{type(self).__name__} does not define check")

    def __repr__(self) -> str:
        bounds = ", ".join(f"{name}={each}" for name, each in vars(self).items() if name.endswith("_bound"))
        return f"{type(self).__name__.lstrip('_')}({bounds})"


# Numbers


class _Real(Constraint):
    def check(self, value: Tensor) -> Tensor:
        return value == value


class _Boolean(Constraint):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value == 0) | (value == 1)


@dataclass(eq=False, repr=False)
class _GreaterThan(Constraint):
    """The numbers above a bound."""

    lower_bound: Bound

    def check(self, value: Tensor) -> Tensor:
        return value > self.lower_bound


@dataclass(eq=False, repr=False)
class _GreaterThanEq(Constraint):
    """The numbers from a bound up."""

    lower_bound: Bound

    def check(self, value: Tensor) -> Tensor:
        return value >= self.lower_bound


@dataclass(eq=False, repr=False)
class _LessThan(Constraint):
    """The numbers below a bound."""

    upper_bound: Bound

    def check(self, value: Tensor) -> Tensor:
        return value < self.upper_bound


@dataclass(eq=False, repr=False)
class _Interval(Constraint):
    """The numbers from one bound to the other, with both."""

    lower_bound: Bound
    upper_bound: Bound

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value <= self.upper_bound)


class _HalfOpenInterval(_Interval):
    """The numbers from one bound to the other, without the upper one."""

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value < self.upper_bound)


class _IntegerInterval(_Interval):
    """The whole numbers from one bound to the other, with both."""

    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return super().check(value) & (value % 1 == 0)


class _IntegerGreaterThan(_GreaterThanEq):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return super().check(value) & (value % 1 == 0)


# Vectors


class _Simplex(Constraint):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        slack = (
            2 * finfo(value.dtype).eps if value.dtype._narrow_float else 1e-6
        )  # rounded shares do not add up exactly
        return (value >= 0).all(-1) & ((value.sum(-1) - 1).abs() < slack)


class _OneHot(Constraint):
    is_discrete, event_dim = True, 1

    def check(self, value: Tensor) -> Tensor:
        return boolean.check(value).all(-1) & (value.sum(-1) == 1)


@dataclass(eq=False, repr=False)
class _Multinomial(Constraint):
    """The vectors of counts whose total is at most a bound."""

    upper_bound: Bound
    is_discrete, event_dim = True, 1

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & (value.sum(-1) <= self.upper_bound)


# Matrices


class _Square(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        if value.shape[-2] != value.shape[-1]:
            return value.new_zeros(value.shape[:-2]).bool()
        return self._check_square(value)

    def _check_square(self, value: Tensor) -> Tensor:
        return value.new_ones(value.shape[:-2]).bool()


class _Symmetric(_Square):
    def _check_square(self, value: Tensor) -> Tensor:
        return value.isclose(value.mT, atol=1e-6).all((-2, -1))


class _PositiveSemidefinite(_Symmetric):
    def _check_square(self, value: Tensor) -> Tensor:
        return super()._check_square(value) & (linalg.eigvalsh(value.to(accumulator(value.dtype))) >= 0).all(-1)


class _PositiveDefinite(_Symmetric):
    def _check_square(self, value: Tensor) -> Tensor:
        return super()._check_square(value) & (linalg.cholesky_ex(value.to(accumulator(value.dtype))).info == 0)


class _LowerTriangular(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return (value.tril() == value).all((-2, -1))


class _LowerCholesky(_LowerTriangular):
    def check(self, value: Tensor) -> Tensor:
        return super().check(value) & (value.diagonal(0, -2, -1) > 0).all(-1)


class _CorrCholesky(_LowerCholesky):
    def check(self, value: Tensor) -> Tensor:
        slack = 10 * finfo(value.dtype).eps * value.shape[-1]
        return super().check(value) & ((value.norm(2, -1) - 1).abs() <= slack).all(-1)


# Sets made of others


class _IndependentConstraint(Constraint):
    """The values of that many more dimensions whose every part is in `base_constraint`."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        self.base_constraint, self.reinterpreted_batch_ndims = base_constraint, reinterpreted_batch_ndims
        self.is_discrete = base_constraint.is_discrete
        self.event_dim = base_constraint.event_dim + reinterpreted_batch_ndims

    def check(self, value: Tensor) -> Tensor:
        if value.ndim < self.event_dim:
            raise ValueError(f"expected a value of at least {self.event_dim} dimensions, got shape {list(value.shape)}")
        valid, count = self.base_constraint.check(value), self.reinterpreted_batch_ndims
        return valid.all(tuple(range(-count, 0))) if count else valid

    def __repr__(self) -> str:
        return f"IndependentConstraint({self.base_constraint}, {self.reinterpreted_batch_ndims})"


def widened(constraint: Constraint, dims: int) -> Constraint:
    """The same set, with events of `dims` dimensions."""
    return independent(constraint, dims - constraint.event_dim) if dims > constraint.event_dim else constraint


class MixtureSameFamilyConstraint(Constraint):
    """The values that every component allows. Those lie along the last batch dimension of `base_constraint`."""

    def __init__(self, base_constraint: Constraint) -> None:
        self.base_constraint = base_constraint
        self.is_discrete, self.event_dim = base_constraint.is_discrete, base_constraint.event_dim

    def check(self, value: Tensor) -> Tensor:
        return self.base_constraint.check(value.unsqueeze(-1 - self.event_dim)).all(-1)

    def __repr__(self) -> str:
        return f"MixtureSameFamilyConstraint({self.base_constraint})"


class _Cat(Constraint):
    """The values whose pieces along `dim`, of `lengths` or else of 1, are each in its own set."""

    def __init__(self, cseq: Sequence[Constraint], dim: int = 0, lengths: Sequence[int] | None = None) -> None:
        self.cseq, self.dim, self.lengths = list(cseq), dim, [1] * len(cseq) if lengths is None else list(lengths)
        self.is_discrete = any(each.is_discrete for each in cseq)
        self.event_dim = max(each.event_dim for each in cseq)

    def check(self, value: Tensor) -> Tensor:
        pieces = zip(self.cseq, value.split(self.lengths, self.dim), strict=True)
        return joining.cat([each.check(piece) for each, piece in pieces], self.dim)


class _Stack(Constraint):
    """The values whose slices along `dim` are each in its own set."""

    def __init__(self, cseq: Sequence[Constraint], dim: int = 0) -> None:
        self.cseq, self.dim, self.is_discrete = list(cseq), dim, any(each.is_discrete for each in cseq)
        inner = max(each.event_dim for each in cseq)
        self.event_dim = inner + (dim + inner < 0)

    def check(self, value: Tensor) -> Tensor:
        slices = zip(self.cseq, value.unbind(self.dim), strict=True)
        return joining.stack([each.check(piece) for each, piece in slices], self.dim)


# Sets that only a distribution's parameters decide


class _Dependent(Constraint):
    """Calling it gives one whose `is_discrete` and `event_dim` are known."""

    def __init__(self, *, is_discrete: bool = False, event_dim: int = 0) -> None:
        self.is_discrete, self.event_dim = is_discrete, event_dim

    def __call__(self, **known: Any) -> Any:
        return _Dependent(**vars(self) | known)

    def check(self, value: Tensor) -> Tensor:
        raise ValueError("Cannot determine validity of dependent constraint")


class _DependentProperty(property, _Dependent):
    """A property that gives a constraint, and on the class itself stands for `dependent`."""

    def __init__(
        self, fn: Callable[[Any], Any] | None = None, *, is_discrete: bool = False, event_dim: int = 0
    ) -> None:
        super().__init__(fn)
        self.is_discrete, self.event_dim = is_discrete, event_dim

    def __call__(self, fn: Callable[[Any], Any]) -> Any:  # type: ignore[override]
        return _DependentProperty(fn, is_discrete=self.is_discrete, event_dim=self.event_dim)


def is_dependent(constraint: Constraint) -> bool:
    """Return whether the set is one that cannot be checked by itself."""
    return isinstance(constraint, _Dependent)


greater_than, greater_than_eq, less_than = _GreaterThan, _GreaterThanEq, _LessThan
interval, half_open_interval, integer_interval = _Interval, _HalfOpenInterval, _IntegerInterval
multinomial, independent, cat, stack = _Multinomial, _IndependentConstraint, _Cat, _Stack
dependent, dependent_property = _Dependent(), _DependentProperty

real: Constraint = _Real()
real_vector = independent(real, 1)
positive, nonnegative, unit_interval = greater_than(0.0), greater_than_eq(0.0), interval(0.0, 1.0)
boolean, nonnegative_integer, positive_integer = _Boolean(), _IntegerGreaterThan(0), _IntegerGreaterThan(1)
simplex, one_hot = _Simplex(), _OneHot()
square, symmetric = _Square(), _Symmetric()
positive_semidefinite, positive_definite = _PositiveSemidefinite(), _PositiveDefinite()
lower_triangular, lower_cholesky, corr_cholesky = _LowerTriangular(), _LowerCholesky(), _CorrCholesky()
