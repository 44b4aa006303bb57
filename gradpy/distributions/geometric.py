"""The geometric distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.binary import Binary, Param
from gradpy.distributions.utils import precise
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.functional import logsigmoid

__all__ = ["Geometric"]


class Geometric(Binary):
    """The number of zeros that a coin gives before its first one."""

    support = constraints.nonnegative_integer

    def __init__(self, probs: Param = None, logits: Param = None, validate_args: bool | None = None) -> None:
        super().__init__(probs, logits, validate_args)
        if self._validate_args and probs is not None:
            self._require("parameter probs", self.probs, constraints.positive)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return self.probs.new_zeros(self.batch_shape)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    @no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        waits = precise(self.probs).new_empty(self._extended_shape(sample_shape)).exponential_()
        return (waits / -(-precise(self.probs)).log1p()).floor().to(self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return value * (-self.probs.where(value != 0, 0)).log1p() + self.probs.log()

    def entropy(self) -> Tensor:
        return -logsigmoid(self.logits) - self.mean * logsigmoid(-self.logits)
