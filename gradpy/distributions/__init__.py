"""Probability distributions to sample from and to differentiate, one file each."""

from gradpy.distributions import constraints, utils
from gradpy.distributions.bernoulli import Bernoulli
from gradpy.distributions.categorical import Categorical
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.independent import Independent
from gradpy.distributions.kl import kl_divergence, register_kl
from gradpy.distributions.multivariate_normal import MultivariateNormal
from gradpy.distributions.normal import Normal
from gradpy.distributions.one_hot_categorical import OneHotCategorical
from gradpy.distributions.uniform import Uniform

__all__ = [
    "Bernoulli", "Categorical", "Distribution", "Independent", "MultivariateNormal", "Normal", "OneHotCategorical",
    "Uniform", "constraints", "kl_divergence", "register_kl", "utils",
]  # fmt: skip
