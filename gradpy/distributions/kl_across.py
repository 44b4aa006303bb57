"""The KL divergences that follow from the mean of `q.log_prob` over samples of `p`, whatever its family."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.distributions.bernoulli import Bernoulli
from gradpy.distributions.beta import Beta
from gradpy.distributions.binomial import Binomial
from gradpy.distributions.continuous_bernoulli import ContinuousBernoulli
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.exponential import Exponential
from gradpy.distributions.gamma import Gamma
from gradpy.distributions.gumbel import Gumbel
from gradpy.distributions.kl import register_kl
from gradpy.distributions.laplace import Laplace
from gradpy.distributions.normal import LOG_ROOT_TAU, Normal
from gradpy.distributions.pareto import Pareto
from gradpy.distributions.poisson import Poisson
from gradpy.distributions.uniform import Uniform
from gradpy.distributions.utils import euler_constant, log_beta

Rule = Callable[[Any, Any], Tensor]

_BOUNDED = Beta, ContinuousBernoulli, Uniform
_POSITIVE = Exponential, Gamma, Pareto
_UNBOUNDED = Gumbel, Laplace, Normal


def _mean_log_prob(kind: type[Distribution], *sources: type[Distribution]) -> Callable[[Rule], Rule]:
    """Decorate the function that gives that mean for a `q` of one kind, as long as it covers all the samples."""

    def register(rule: Rule) -> Rule:
        for source in sources:
            register_kl(source, kind)(lambda p, q: _infinite_if_outside(-p.entropy() - rule(p, q), p, q))
        return rule

    return register


def _infinite_if_outside(divergence: Tensor, p: Distribution, q: Distribution) -> Tensor:
    (low, high), (start, end) = (
        (getattr(each.support, "lower_bound", -math.inf), getattr(each.support, "upper_bound", math.inf))
        for each in (p, q)
    )
    outside = (low < start) | (high > end)
    return divergence.masked_fill(outside, math.inf) if isinstance(outside, Tensor) else divergence


def _mean_log(p: Any) -> Tensor:
    """The mean of `log(x)`."""
    if isinstance(p, Gamma):
        return p.concentration.digamma() - p.rate.log()
    if isinstance(p, Exponential):
        return -euler_constant - p.rate.log()
    if isinstance(p, Beta):
        return p.concentration1.digamma() - (p.concentration1 + p.concentration0).digamma()
    if isinstance(p, Pareto):
        return p.scale.log() + 1 / p.alpha
    return _mean_log_between(p.low, p.high)


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (high.xlogy(high) - low.xlogy(low)) / (high - low) - 1


def _log_mean_exp(p: Any, t: Tensor) -> Tensor:
    """The logarithm of the mean of `exp(-t * x)`."""
    if isinstance(p, Gamma):
        return -p.concentration * (t / p.rate).log1p()
    if isinstance(p, Exponential):
        return -(t / p.rate).log1p()
    if isinstance(p, Normal):
        return (t * p.scale).square() / 2 - t * p.loc
    if isinstance(p, Gumbel):
        return (1 + t * p.scale).lgamma() - t * p.loc
    width = t * (p.high - p.low)
    return (-(-width).expm1() / width).log() - t * p.low


@_mean_log_prob(Normal, *_BOUNDED, *_POSITIVE, Gumbel, Laplace)
def _normal(p: Any, q: Normal) -> Tensor:
    return -(p.variance + (p.mean - q.loc).square()) / (2 * q.variance) - q.scale.log() - LOG_ROOT_TAU


@_mean_log_prob(Exponential, *_BOUNDED, *_POSITIVE)
def _exponential(p: Any, q: Exponential) -> Tensor:
    return q.rate.log() - q.rate * p.mean


@_mean_log_prob(Gamma, Beta, Uniform, Exponential, Pareto)
def _gamma(p: Any, q: Gamma) -> Tensor:
    a = q.concentration
    return a * q.rate.log() - a.lgamma() + (a - 1) * _mean_log(p) - q.rate * p.mean


@_mean_log_prob(Gumbel, Exponential, Gamma, Gumbel, Normal, Uniform)
def _gumbel(p: Any, q: Gumbel) -> Tensor:
    return (q.loc - p.mean) / q.scale - (q.loc / q.scale + _log_mean_exp(p, 1 / q.scale)).exp() - q.scale.log()


@_mean_log_prob(Laplace, Normal)
def _laplace(p: Normal, q: Laplace) -> Tensor:
    z = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    distance = p.scale * math.sqrt(2) * (z * z.erf() + (-z.square()).exp() / math.sqrt(math.pi))
    return -distance / q.scale - (2 * q.scale).log()


@_mean_log_prob(Pareto, Pareto, Uniform)
def _pareto(p: Any, q: Pareto) -> Tensor:
    return q.alpha.log() + q.alpha * q.scale.log() - (q.alpha + 1) * _mean_log(p)


@_mean_log_prob(Uniform, *_BOUNDED)
def _uniform(p: Any, q: Uniform) -> Tensor:
    return -q.entropy()


@_mean_log_prob(ContinuousBernoulli, *_BOUNDED)
def _continuous_bernoulli(p: Any, q: ContinuousBernoulli) -> Tensor:
    return p.mean * q.logits - q._log_normalizer(q.logits)


@_mean_log_prob(Beta, Uniform)
def _beta(p: Uniform, q: Beta) -> Tensor:
    a, b = q.concentration1, q.concentration0
    return (a - 1) * _mean_log(p) + (b - 1) * _mean_log_between(1 - p.high, 1 - p.low) - log_beta(a, b)


@_mean_log_prob(Poisson, Bernoulli)
def _poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return p.probs * q.rate.log() - q.rate


def _infinite(p: Any, q: Any) -> Tensor:
    """For a `p` that always has samples which `q` never gives."""
    return p.mean.new_full(shapes.broadcast("kl_divergence", p.batch_shape, q.batch_shape), math.inf)


for _pair in [
    *itertools.product(_UNBOUNDED, _BOUNDED + _POSITIVE),
    *itertools.product(_POSITIVE, _BOUNDED),
    *itertools.product([Beta, ContinuousBernoulli, Exponential, Gamma], [Pareto]),
    *itertools.product([Poisson], [Bernoulli, Binomial]),
]:
    register_kl(*_pair)(_infinite)
