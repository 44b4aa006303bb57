"""The distribution of a function of a sample."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Self

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape, Size, broadcast
from gradpy.distributions.constraints import Constraint, widened
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.transforms import AffineTransform, ComposeTransform, Transform
from gradpy.distributions.utils import sum_last
from gradpy.engine.grad_mode import no_grad

__all__ = ["TransformedDistribution"]


class TransformedDistribution(Distribution):
    """Samples of `base_distribution`, put through transforms that keep their shape."""

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | Sequence[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else list(transforms)
        if not all(isinstance(each, Transform) for each in self.transforms):
            raise ValueError(f"transforms must be a Transform or a list of them, got {transforms}")
        base, own = base_distribution, len(base_distribution.event_shape)
        shape = _broadcast(base._extended_shape(), self.transforms)
        dims = max([own, *(each.domain.event_dim for each in self.transforms)])
        if dims > len(shape):
            raise ValueError(f"the transforms need {dims} dimensions, but samples have shape {list(shape)}")
        self.base_dist = base if shape == base._extended_shape() else base.expand(shape[: len(shape) - own])
        self.has_rsample = base.has_rsample
        super().__init__(shape[: len(shape) - dims], shape[len(shape) - dims :], validate_args)

    @property
    def support(self) -> Constraint | None:
        return (
            widened(self.transforms[-1].codomain, len(self.event_shape)) if self.transforms else self.base_dist.support
        )

    def expand(self, batch_shape: Sequence[int]) -> Self:
        wider = copy.copy(self)
        wider._batch_shape = Size(batch_shape)
        wider.base_dist = self.base_dist.expand((*batch_shape, *self.base_dist.batch_shape[len(self.batch_shape) :]))
        return wider

    @no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        dims, stretches = len(self.event_shape), []
        for each in reversed(self.transforms):
            value, after = each.inv(value), value
            stretches.append(sum_last(each.log_abs_det_jacobian(value, after), dims - each.domain.event_dim))
        return sum_last(self.base_dist.log_prob(value), dims - len(self.base_dist.event_shape)) - sum(stretches)


def _broadcast(shape: Shape, transforms: Sequence[Transform]) -> Size:
    """A transform's own tensors may widen the batch."""
    for each in transforms:
        if isinstance(each, ComposeTransform):
            shape = _broadcast(shape, each.parts)
        elif isinstance(each, AffineTransform):
            shape = broadcast("AffineTransform", shape, *(getattr(x, "shape", ()) for x in (each.loc, each.scale)))
    return Size(shape)
