"""The KL divergences between two distributions of one family."""

from __future__ import annotations

import math
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.distributions.bernoulli import Bernoulli
from gradpy.distributions.beta import Beta
from gradpy.distributions.binary import Binary
from gradpy.distributions.binomial import Binomial
from gradpy.distributions.categorical import Categorical
from gradpy.distributions.cauchy import Cauchy
from gradpy.distributions.dirichlet import Dirichlet
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.gamma import Gamma
from gradpy.distributions.geometric import Geometric
from gradpy.distributions.independent import Independent
from gradpy.distributions.kl import kl_divergence, no_rule, register_kl
from gradpy.distributions.laplace import Laplace
from gradpy.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from gradpy.distributions.multivariate_normal import MultivariateNormal
from gradpy.distributions.normal import Normal
from gradpy.distributions.one_hot_categorical import OneHotCategorical
from gradpy.distributions.poisson import Poisson
from gradpy.distributions.transformed_distribution import TransformedDistribution
from gradpy.distributions.utils import precise, rounded_like, sum_last
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.nn.functional import logsigmoid
from gradpy.primitives.batching import every_sample
from gradpy.primitives.pointwise import apply


@formula("to_float")
def _normal_kl(loc: Expr, scale: Expr, other_loc: Expr, other_scale: Expr) -> Expr:
    ratio, z = scale / other_scale, (loc - other_loc) / other_scale
    return 0.5 * (ratio * ratio + z * z - 1) - s.log(ratio)


@register_kl(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Tensor:
    return apply(_normal_kl, p.loc, p.scale, q.loc, q.scale)


@register_kl(MultivariateNormal, MultivariateNormal)
@register_kl(MultivariateNormal, LowRankMultivariateNormal)
@register_kl(LowRankMultivariateNormal, MultivariateNormal)
@register_kl(LowRankMultivariateNormal, LowRankMultivariateNormal)
def _normal_vectors(p: Any, q: Any) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"the event shapes {list(p.event_shape)} and {list(q.event_shape)} differ")
    if isinstance(p, LowRankMultivariateNormal) and isinstance(q, LowRankMultivariateNormal):
        precisions = 1 / q.cov_diag - q._shared_precision().square().sum(-2)
        trace = q._whitened_square(p.cov_factor) + (precisions * p.cov_diag).sum(-1)
    else:
        trace = q._whitened_square(p.scale_tril)
    return 0.5 * trace - q.log_prob(p.loc) - p.entropy()


def _outcome(p: Tensor, q: Tensor, log_p: Tensor, log_q: Tensor) -> Tensor:
    """One outcome's term. Infinite logarithms are masked before the product, or they would reach the gradient."""
    terms = p * (log_p - log_q).masked_fill((p == 0) | (q == 0), 0)
    return terms.masked_fill((q == 0) & (p != 0), math.inf)


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categoricals(p: Categorical | OneHotCategorical, q: Categorical | OneHotCategorical) -> Tensor:
    return _outcome(p.probs, q.probs, p.logits, q.logits).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _tosses(p: Binary, q: Binary) -> Tensor:
    ones = _outcome(p.probs, q.probs, logsigmoid(p.logits), logsigmoid(q.logits))
    return ones + _outcome(1 - p.probs, 1 - q.probs, logsigmoid(-p.logits), logsigmoid(-q.logits))


@register_kl(Binomial, Binomial)
def _binomials(p: Binomial, q: Binomial) -> Tensor:
    if every_sample(p.total_count < q.total_count).any():
        raise NotImplementedError("the KL divergence of Binomials needs q.total_count to be at most p.total_count")
    return (p.total_count * _tosses(p, q)).masked_fill(p.total_count > q.total_count, math.inf)


@register_kl(Geometric, Geometric)
def _geometrics(p: Geometric, q: Geometric) -> Tensor:
    return _tosses(p, q) / p.probs


@register_kl(Poisson, Poisson)
def _poissons(p: Poisson, q: Poisson) -> Tensor:
    return _outcome(p.rate, q.rate, p.rate.log(), q.rate.log()) - p.rate + q.rate


@register_kl(Cauchy, Cauchy)
def _cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale - q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)).log1p()


@register_kl(Laplace, Laplace)
def _laplaces(p: Laplace, q: Laplace) -> Tensor:
    ratio, gap = p.scale / q.scale, (p.loc - q.loc).abs()
    return gap / q.scale + ratio * (-gap / p.scale).exp() - ratio.log() - 1


@register_kl(Gamma, Gamma)
def _gammas(p: Gamma, q: Gamma) -> Tensor:
    a, b, ratio = precise(p.concentration), precise(q.concentration), precise(q.rate) / p.rate
    result = b.lgamma() - a.lgamma() + (a - b) * a.digamma() - b * ratio.log() + a * (ratio - 1)
    return rounded_like(result, p.concentration, q.concentration)


@register_kl(Dirichlet, Dirichlet)
def _dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    a = precise(p.concentration)
    moved = ((a - q.concentration) * (a.digamma() - a.sum(-1, True).digamma())).sum(-1)
    return rounded_like(q._log_volume() - p._log_volume() + moved, p.concentration, q.concentration)


@register_kl(Beta, Beta)
def _betas(p: Beta, q: Beta) -> Tensor:
    return _dirichlets(p._pair, q._pair)


@register_kl(ExponentialFamily, ExponentialFamily)
def _exponential_families(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise no_rule(p, q)
    shape = shapes.broadcast("kl_divergence", p.batch_shape, q.batch_shape)
    p, q = (each if each.batch_shape == shape else each.expand(shape) for each in (p, q))
    return p._cross_entropy(q) - p._cross_entropy(p)


@register_kl(Independent, Independent)
def _independents(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("the KL divergence needs Independents that reinterpret equally many dimensions")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.event_shape != q.event_shape or p.transforms != q.transforms:
        raise NotImplementedError("the KL divergence needs TransformedDistributions with the same transforms")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), len(p.base_dist.batch_shape) - len(p.batch_shape))
