"""Probability distributions to sample from and to differentiate, one file each."""

from gradpy.distributions import constraints, transforms, utils
from gradpy.distributions.bernoulli import Bernoulli
from gradpy.distributions.beta import Beta
from gradpy.distributions.categorical import Categorical
from gradpy.distributions.dirichlet import Dirichlet
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.exponential import Exponential
from gradpy.distributions.gamma import Gamma
from gradpy.distributions.independent import Independent
from gradpy.distributions.kl import kl_divergence, register_kl
from gradpy.distributions.laplace import Laplace
from gradpy.distributions.mixture_same_family import MixtureSameFamily
from gradpy.distributions.multivariate_normal import MultivariateNormal
from gradpy.distributions.normal import Normal
from gradpy.distributions.one_hot_categorical import OneHotCategorical
from gradpy.distributions.transformed_distribution import TransformedDistribution
from gradpy.distributions.transforms import (
    AffineTransform,
    ComposeTransform,
    ExpTransform,
    SigmoidTransform,
    TanhTransform,
    Transform,
)
from gradpy.distributions.uniform import Uniform

__all__ = [
    "AffineTransform", "Bernoulli", "Beta", "Categorical", "ComposeTransform", "Dirichlet", "Distribution",
    "ExpTransform", "Exponential", "Gamma", "Independent", "Laplace", "MixtureSameFamily", "MultivariateNormal",
    "Normal", "OneHotCategorical", "SigmoidTransform", "TanhTransform", "Transform", "TransformedDistribution",
    "Uniform", "constraints", "kl_divergence", "register_kl", "transforms", "utils",
]  # fmt: skip
