"""The Kullback-Leibler divergence, with one rule for each pair of distribution types.

The built-in rules are in `kl_within.py` and `kl_across.py`.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TypeVar

from gradpy._tensor import Tensor
from gradpy.distributions.distribution import Distribution

__all__ = ["kl_divergence", "register_kl"]

Rule = TypeVar("Rule", bound=Callable[..., Tensor])

_RULES: dict[tuple[type, type], Callable[..., Tensor]] = {}


def register_kl(type_p: type[Distribution], type_q: type[Distribution]) -> Callable[[Rule], Rule]:
    """Decorate the function that gives `kl_divergence` for two types and their subclasses."""
    if not (isinstance(type_p, type) and isinstance(type_q, type)):
        raise TypeError(f"register_kl expects two classes of distributions, got {type_p!r} and {type_q!r}")

    def register(rule: Rule) -> Rule:
        _RULES[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return the expected value of `p.log_prob(x) - q.log_prob(x)` over samples `x` of `p`."""
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if rule := _RULES.get((pair[0], pair[1])):
            return rule(p, q)
    raise no_rule(p, q)


def no_rule(p: Distribution, q: Distribution) -> NotImplementedError:
    return NotImplementedError(f"no KL divergence is registered from {type(p).__name__} to {type(q).__name__}")
