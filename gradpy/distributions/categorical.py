"""The categorical distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.utils import lazy_property, logits_to_probs, one_of, probs_to_logits
from gradpy.ops.creation import arange

__all__ = ["Categorical"]


class Categorical(Distribution):
    """An index into the last dimension of `probs` or `logits`. Neither need be normalised."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}  # noqa: RUF012
    has_enumerate_support = True

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        name, value = one_of(probs=probs, logits=logits)
        if not isinstance(value, Tensor) or not value.ndim:
            raise ValueError(f"{name} must be a Tensor with at least one dimension, got {value!r}")
        if name == "probs":
            self.probs = value / value.sum(-1, True)
        else:
            self.logits = (value if value.is_floating_point() else value.to(dtypes.default())).log_softmax(-1)
        self._count = value.shape[-1]
        super().__init__(value.shape[:-1], validate_args=validate_args)

    @lazy_property
    def probs(self) -> Tensor:
        """The probability of each index."""
        return logits_to_probs(self.logits)

    @lazy_property
    def logits(self) -> Tensor:
        """The logarithm of `probs`."""
        return probs_to_logits(self.probs)

    @property
    def param_shape(self) -> Sequence[int]:
        """The shape of `probs` and `logits`."""
        return shapes.Size((*self.batch_shape, self._count))

    @property
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self._count - 1)

    @property
    def mean(self) -> Tensor:
        """NaN, as categories are no quantities."""
        return self.probs.new_full(self.batch_shape, math.nan)

    @property
    def variance(self) -> Tensor:
        """NaN, like `mean`."""
        return self.mean

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        if 0 in (shape := self._extended_shape(sample_shape)):
            return self.probs.new_empty(shape, dtype=dtypes.int64)
        drawn = self.probs.detach().reshape(-1, self._count).multinomial(math.prod(sample_shape), True)
        return drawn.mT.reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        shape = shapes.broadcast("log_prob", value.shape, self.batch_shape)
        return self.logits.expand(*shape, -1).gather(-1, value.long().expand(shape).unsqueeze(-1)).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=dtypes.finfo(self.logits.dtype).min)  # a masked category adds 0, not NaN
        return -(finite * self.probs).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(arange(self._count, device=self.probs.device), expand)


class OverCategories(Distribution):
    """The base of those whose samples are vectors with an element for each index of a `Categorical`."""

    arg_constraints = Categorical.arg_constraints

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        self._indices = Categorical(probs, logits, validate_args)
        super().__init__(self._indices.batch_shape, self.param_shape[-1:], validate_args)

    @property
    def probs(self) -> Tensor:
        """The probability of each index."""
        return self._indices.probs

    @property
    def logits(self) -> Tensor:
        """The logarithm of `probs`."""
        return self._indices.logits

    @property
    def param_shape(self) -> Sequence[int]:
        """The shape of `probs` and `logits`."""
        return self._indices.param_shape
