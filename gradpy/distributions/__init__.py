"""Probability distributions to sample from and to differentiate, one file each."""

from gradpy.distributions import constraint_registry, constraints, kl, transforms, utils
from gradpy.distributions import kl_across as kl_across
from gradpy.distributions import kl_within as kl_within
from gradpy.distributions.bernoulli import Bernoulli
from gradpy.distributions.beta import Beta
from gradpy.distributions.binomial import Binomial
from gradpy.distributions.categorical import Categorical
from gradpy.distributions.cauchy import Cauchy
from gradpy.distributions.chi2 import Chi2
from gradpy.distributions.constraint_registry import biject_to, transform_to
from gradpy.distributions.continuous_bernoulli import ContinuousBernoulli
from gradpy.distributions.dirichlet import Dirichlet
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.exponential import Exponential
from gradpy.distributions.fishersnedecor import FisherSnedecor
from gradpy.distributions.gamma import Gamma
from gradpy.distributions.generalized_pareto import GeneralizedPareto
from gradpy.distributions.geometric import Geometric
from gradpy.distributions.gumbel import Gumbel
from gradpy.distributions.half_cauchy import HalfCauchy
from gradpy.distributions.half_normal import HalfNormal
from gradpy.distributions.independent import Independent
from gradpy.distributions.inverse_gamma import InverseGamma
from gradpy.distributions.kl import kl_divergence, register_kl
from gradpy.distributions.kumaraswamy import Kumaraswamy
from gradpy.distributions.laplace import Laplace
from gradpy.distributions.lkj_cholesky import LKJCholesky
from gradpy.distributions.log_normal import LogNormal
from gradpy.distributions.logistic_normal import LogisticNormal
from gradpy.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from gradpy.distributions.mixture_same_family import MixtureSameFamily
from gradpy.distributions.multinomial import Multinomial
from gradpy.distributions.multivariate_normal import MultivariateNormal
from gradpy.distributions.negative_binomial import NegativeBinomial
from gradpy.distributions.normal import Normal
from gradpy.distributions.one_hot_categorical import OneHotCategorical, OneHotCategoricalStraightThrough
from gradpy.distributions.pareto import Pareto
from gradpy.distributions.poisson import Poisson
from gradpy.distributions.relaxed_bernoulli import RelaxedBernoulli
from gradpy.distributions.relaxed_categorical import RelaxedOneHotCategorical
from gradpy.distributions.studentT import StudentT
from gradpy.distributions.transformed_distribution import TransformedDistribution
from gradpy.distributions.transforms import *
from gradpy.distributions.uniform import Uniform
from gradpy.distributions.von_mises import VonMises
from gradpy.distributions.weibull import Weibull
from gradpy.distributions.wishart import Wishart

__all__ = [
    "Bernoulli", "Beta", "Binomial", "Categorical", "Cauchy", "Chi2", "ContinuousBernoulli", "Dirichlet",
    "Distribution", "Exponential", "ExponentialFamily", "FisherSnedecor", "Gamma", "GeneralizedPareto", "Geometric",
    "Gumbel", "HalfCauchy", "HalfNormal", "Independent", "InverseGamma", "Kumaraswamy", "LKJCholesky", "Laplace",
    "LogNormal", "LogisticNormal", "LowRankMultivariateNormal", "MixtureSameFamily", "Multinomial",
    "MultivariateNormal", "NegativeBinomial", "Normal", "OneHotCategorical", "OneHotCategoricalStraightThrough",
    "Pareto", "Poisson", "RelaxedBernoulli", "RelaxedOneHotCategorical", "StudentT", "TransformedDistribution",
    "Uniform", "VonMises", "Weibull", "Wishart", "biject_to", "constraint_registry", "constraints", "kl",
    "kl_divergence", "register_kl", "transform_to", "transforms", "utils",
]  # fmt: skip
__all__ += transforms.__all__
