"""The distribution of a function of a sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.distributions.constraints import Constraint, widened
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.transforms import ComposeTransform, Transform
from gradpy.distributions.transforms.combined import added_dims
from gradpy.distributions.utils import sum_last
from gradpy.engine.grad_mode import no_grad

__all__ = ["TransformedDistribution"]


class TransformedDistribution(Distribution):
    """Samples of `base_distribution`, put through transforms."""

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | Sequence[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else list(transforms)
        if not all(isinstance(each, Transform) for each in self.transforms):
            raise ValueError(f"transforms must be a Transform or a list of them, got {transforms}")
        base, whole = base_distribution, ComposeTransform(self.transforms)
        given, own = base._extended_shape(), len(base.event_shape)
        if whole.domain.event_dim > len(given):
            raise ValueError(
                f"the transforms need {whole.domain.event_dim} dimensions, but samples have shape {list(given)}"
            )
        shape = whole.forward_shape(given)
        needed = whole.inverse_shape(shape)  # a transform's own tensors may widen the batch
        self.base_dist = base if needed == given else base.expand(needed[: len(needed) - own])
        self.has_rsample = base.has_rsample
        split = len(shape) - max(whole.codomain.event_dim, own + added_dims(whole))
        super().__init__(shape[:split], shape[split:], validate_args)

    @property
    def support(self) -> Constraint | None:
        return (
            widened(self.transforms[-1].codomain, len(self.event_shape)) if self.transforms else self.base_dist.support
        )

    @no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        dims, stretches = len(self.event_shape), []
        for each in reversed(self.transforms):
            value, after, dims = each.inv(value), value, dims - added_dims(each)
            stretches.append(sum_last(each.log_abs_det_jacobian(value, after), dims - each.domain.event_dim))
        return sum_last(self.base_dist.log_prob(value), dims - len(self.base_dist.event_shape)) - sum(stretches)

    def cdf(self, value: Tensor) -> Tensor:
        whole = ComposeTransform(self.transforms)
        return _mirrored(self.base_dist.cdf(whole.inv(value)), whole.sign)

    def icdf(self, value: Tensor) -> Tensor:
        whole = ComposeTransform(self.transforms)
        return whole(self.base_dist.icdf(_mirrored(value, whole.sign)))

    def _is_batched(self, name: str) -> bool:
        return name == "base_dist" or name in self.arg_constraints


def _mirrored(share: Tensor, sign: Tensor | int) -> Tensor:
    """`1 - share` where the transforms fall."""
    return sign * share + (1 - sign) / 2


def of_base(name: str) -> Any:
    """A property that gives a parameter of `base_dist`."""
    return property(lambda self: getattr(self.base_dist, name), doc=f"The `{name}` that the distribution was given.")
