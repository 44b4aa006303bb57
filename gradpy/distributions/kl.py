"""The Kullback-Leibler divergence, with one rule for each pair of distribution types."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import TypeVar

from gradpy._tensor import Tensor
from gradpy.distributions.bernoulli import Bernoulli
from gradpy.distributions.categorical import Categorical
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.independent import Independent
from gradpy.distributions.multivariate_normal import MultivariateNormal
from gradpy.distributions.normal import Normal
from gradpy.distributions.one_hot_categorical import OneHotCategorical
from gradpy.distributions.uniform import Uniform
from gradpy.distributions.utils import sum_last
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.nn.functional import logsigmoid
from gradpy.primitives.pointwise import apply

__all__ = ["kl_divergence", "register_kl"]

Rule = TypeVar("Rule", bound=Callable[..., Tensor])

_RULES: dict[tuple[type, type], Callable[..., Tensor]] = {}


def register_kl(type_p: type[Distribution], type_q: type[Distribution]) -> Callable[[Rule], Rule]:
    """Decorate the function that gives `kl_divergence` for two types and their subclasses."""

    def register(rule: Rule) -> Rule:
        _RULES[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return the expected value of `p.log_prob(x) - q.log_prob(x)` over samples `x` of `p`."""
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if rule := _RULES.get((pair[0], pair[1])):
            return rule(p, q)
    raise NotImplementedError(f"no KL divergence is registered from {type(p).__name__} to {type(q).__name__}")


@formula("to_float")
def _normal_kl(loc: Expr, scale: Expr, other_loc: Expr, other_scale: Expr) -> Expr:
    ratio, z = scale / other_scale, (loc - other_loc) / other_scale
    return 0.5 * (ratio * ratio + z * z - 1) - s.log(ratio)


@register_kl(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Tensor:
    return apply(_normal_kl, p.loc, p.scale, q.loc, q.scale)


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"the event shapes {list(p.event_shape)} and {list(q.event_shape)} differ")
    return 0.5 * q._whitened_square(p.scale_tril) - q.log_prob(p.loc) - p.entropy()


def _outcome(p: Tensor, q: Tensor, log_p: Tensor, log_q: Tensor) -> Tensor:
    """One outcome's term. Infinite logarithms are masked before the product, or they would reach the gradient."""
    terms = p * (log_p - log_q).masked_fill((p == 0) | (q == 0), 0)
    return terms.masked_fill((q == 0) & (p != 0), math.inf)


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categoricals(p: Categorical | OneHotCategorical, q: Categorical | OneHotCategorical) -> Tensor:
    return _outcome(p.probs, q.probs, p.logits, q.logits).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _bernoullis(p: Bernoulli, q: Bernoulli) -> Tensor:
    ones = _outcome(p.probs, q.probs, logsigmoid(p.logits), logsigmoid(q.logits))
    return ones + _outcome(1 - p.probs, 1 - q.probs, logsigmoid(-p.logits), logsigmoid(-q.logits))


@register_kl(Uniform, Uniform)
def _uniforms(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).masked_fill((q.low > p.low) | (q.high < p.high), math.inf)


@register_kl(Independent, Independent)
def _independents(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("the KL divergence needs Independents that reinterpret equally many dimensions")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)
