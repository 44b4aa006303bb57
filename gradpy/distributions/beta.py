"""The beta distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.dirichlet import Dirichlet
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.utils import broadcast_all, log_beta
from gradpy.ops.joining import stack

__all__ = ["Beta"]


class Beta(ExponentialFamily):
    """A probability, which `concentration1` pulls towards 1 and `concentration0` towards 0."""

    arg_constraints = {"concentration1": constraints.positive, "concentration0": constraints.positive}  # noqa: RUF012
    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self, concentration1: Tensor | float, concentration0: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.concentration1, self.concentration0 = both = broadcast_all(concentration1, concentration0)
        self._pair = Dirichlet(stack(both, -1), validate_args=False)
        super().__init__(self._pair.batch_shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self._pair.mean[..., 0]

    @property
    def mode(self) -> Tensor:
        return self._pair.mode[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._pair.variance[..., 0]

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._pair.rsample(sample_shape)[..., 0].contiguous()

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return self._pair.log_prob(stack([value, 1 - value], -1))

    def entropy(self) -> Tensor:
        return self._pair.entropy()

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        return self.concentration1, self.concentration0

    def _log_normalizer(self, a: Tensor, b: Tensor) -> Tensor:
        return log_beta(a, b)
