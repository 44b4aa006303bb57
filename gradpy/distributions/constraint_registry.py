"""Transforms from unconstrained numbers into a set, so that an optimizer can fit a constrained parameter.

`biject_to(constraint)` is one to one, and has a `log_abs_det_jacobian`. `transform_to(constraint)` may be simpler.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy.distributions import constraints as c
from gradpy.distributions import transforms as t

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]

Factory = Callable[[Any], t.Transform]


class ConstraintRegistry:
    """Called with a constraint, it returns the transform that was registered for that class of them."""

    def __init__(self) -> None:
        self._registry: dict[type, Factory] = {}

    def register(self, constraint: c.Constraint | type[c.Constraint], factory: Factory | None = None) -> Any:
        """Make `factory(constraint)` the transform for a class of constraints. With no `factory`, this decorates it."""
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, c.Constraint):
            raise TypeError(f"expected a Constraint or a class of them, got {constraint!r}")
        if factory is None:
            return lambda factory: self.register(kind, factory)
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: c.Constraint) -> t.Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"Cannot transform {type(constraint).__name__} constraints")
        return self._registry[type(constraint)](constraint)


def _above(bounds: Any) -> t.Transform:
    return t.ComposeTransform([t.ExpTransform(), t.AffineTransform(bounds.lower_bound, 1)])


def _below(bounds: Any) -> t.Transform:
    return t.ComposeTransform([t.ExpTransform(), t.AffineTransform(bounds.upper_bound, -1)])


def _between(bounds: Any) -> t.Transform:
    stretch = t.AffineTransform(bounds.lower_bound, bounds.upper_bound - bounds.lower_bound)
    return t.SigmoidTransform() if bounds is c.unit_interval else t.ComposeTransform([t.SigmoidTransform(), stretch])


def _with_the_shared_rules() -> ConstraintRegistry:
    to = ConstraintRegistry()
    to.register(c.real, lambda _: t.identity_transform)
    to.register(c.greater_than, _above)
    to.register(c.greater_than_eq, _above)
    to.register(c.less_than, _below)
    to.register(c.interval, _between)
    to.register(c.half_open_interval, _between)
    to.register(c.corr_cholesky, lambda _: t.CorrCholeskyTransform())
    to.register(c.independent, lambda x: t.IndependentTransform(to(x.base_constraint), x.reinterpreted_batch_ndims))
    to.register(c.cat, lambda x: t.CatTransform(list(map(to, x.cseq)), x.dim, x.lengths))
    to.register(c.stack, lambda x: t.StackTransform(list(map(to, x.cseq)), x.dim))
    return to


biject_to, transform_to = _with_the_shared_rules(), _with_the_shared_rules()
biject_to.register(c.simplex, lambda _: t.StickBreakingTransform())
transform_to.register(c.simplex, lambda _: t.SoftmaxTransform())
transform_to.register(c.lower_cholesky, lambda _: t.LowerCholeskyTransform())
transform_to.register(c.positive_definite, lambda _: t.PositiveDefiniteTransform())
transform_to.register(c.positive_semidefinite, lambda _: t.PositiveDefiniteTransform())
