"""What the distributions of coin tosses share."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.shapes import Size
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.utils import broadcast_all, lazy_property, logits_to_probs, one_of, probs_to_logits

Param = Tensor | float | None


class Binary(Distribution):
    """Given either `probs` or `logits`, it computes the other when that is first used."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}  # noqa: RUF012

    def __init__(self, probs: Param = None, logits: Param = None, validate_args: bool | None = None) -> None:
        name, value = one_of(probs=probs, logits=logits)
        (value,) = broadcast_all(value)
        setattr(self, name, value)
        super().__init__(value.shape, validate_args=validate_args)

    @lazy_property
    def probs(self) -> Tensor:
        """The probability of a one."""
        return logits_to_probs(self.logits, is_binary=True)

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of a one."""
        return probs_to_logits(self.probs, is_binary=True)

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and `logits`."""
        return self.batch_shape


class Counted(Binary):
    """It also has a `total_count`, with the dtype of `probs`."""

    def __init__(
        self, total_count: Tensor | float, probs: Param = None, logits: Param = None, validate_args: bool | None = None
    ) -> None:
        name, value = one_of(probs=probs, logits=logits)
        if isinstance(total_count, Tensor) and not total_count.is_floating_point():
            total_count = total_count * 1.0
        value, count = broadcast_all(value, total_count)
        self.total_count = count.to(value)
        super().__init__(**{name: value}, validate_args=validate_args)
