"""Distributions whose log-density is linear in some statistics of the sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.autograd import grad
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.utils import sum_last
from gradpy.engine.grad_mode import enable_grad

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """A density `exp(sum(params * statistics(x)) - log_normalizer(params) + carrier(x))`.

    A subclass defines `_natural_params`, `_log_normalizer` and `_mean_carrier_measure`. Its `entropy`, and its
    `kl_divergence` from another of its class, then follow by differentiation.
    """

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        raise self._lacks("_natural_params")

    @property
    def _mean_carrier_measure(self) -> Tensor | float:
        raise self._lacks("entropy")

    def _log_normalizer(self, *args: Any, **kwargs: Any) -> Tensor:
        """Takes the natural parameters."""
        raise self._lacks("_log_normalizer")

    def entropy(self) -> Tensor:
        return -self._mean_carrier_measure + self._cross_entropy(self)

    def _cross_entropy(self, other: ExponentialFamily) -> Tensor:
        """The mean of `-other.log_prob` over this one's samples, without the carrier's part."""
        own, theirs = self._natural_params, other._natural_params
        recorded = tracked(*own)
        with enable_grad():
            params = [each.clone() if tracked(each) else each.detach().clone().requires_grad_() for each in own]
            means = grad(self._log_normalizer(*params).sum(), params, create_graph=recorded)
        dims = len(self.batch_shape)
        terms = (sum_last(mean * param, mean.ndim - dims) for mean, param in zip(means, theirs))
        return other._log_normalizer(*theirs) - sum(terms)
