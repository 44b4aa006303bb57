"""Transforms made of others."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape, wrap_dim
from gradpy.distributions import constraints
from gradpy.distributions.constraints import widened
from gradpy.distributions.transforms.base import Transform, with_caches
from gradpy.distributions.utils import sum_last
from gradpy.ops.joining import cat, stack


def added_dims(transform: Transform) -> int:
    """How many more dimensions its results have than its inputs."""
    return transform.codomain.event_dim - transform.domain.event_dim


def _listed(parts: Sequence[Transform], cache_size: int) -> list[Transform]:
    return with_caches(list(parts), cache_size) if cache_size else list(parts)


class ComposeTransform(Transform):
    """Applies `parts` in order."""

    _defined_by = ("parts",)

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = _listed(parts, cache_size)
        self.bijective = all(each.bijective for each in parts)
        if parts:
            dims = added = 0  # an event's dimensions at the start, and how many it has gained since
            for each in parts:
                dims, added = max(dims, each.domain.event_dim - added), added + added_dims(each)
            self.domain, self.codomain = widened(parts[0].domain, dims), widened(parts[-1].codomain, dims + added)

    @property
    def sign(self) -> Tensor | int:
        return math.prod(each.sign for each in self.parts)

    def _call(self, x: Tensor) -> Tensor:
        for each in self.parts:
            x = each(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for each in reversed(self.parts):
            y = each.inv(y)
        return y

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        dims = self.domain.event_dim
        total = x.new_zeros(x.shape[: x.ndim - dims])
        for number, each in enumerate(self.parts, 1):
            x, before = y if number == len(self.parts) else each(x), x
            total = total + sum_last(each.log_abs_det_jacobian(before, x), dims - each.domain.event_dim)
            dims += added_dims(each)
        return total

    def forward_shape(self, shape: Shape) -> Shape:
        for each in self.parts:
            shape = each.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        for each in reversed(self.parts):
            shape = each.inverse_shape(shape)
        return shape

    def __repr__(self) -> str:
        return "{}(\n    {}\n)".format(type(self).__name__, ",\n    ".join(map(repr, self.parts)))


identity_transform = ComposeTransform([])


class IndependentTransform(Transform):
    """The same function, with that many more dimensions in an event, over which `log_abs_det_jacobian` sums."""

    _defined_by = ("base_transform", "reinterpreted_batch_ndims")

    def __init__(self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.base_transform,) = _listed([base_transform], cache_size)
        self.reinterpreted_batch_ndims, self.bijective = reinterpreted_batch_ndims, base_transform.bijective
        self.domain = constraints.independent(base_transform.domain, reinterpreted_batch_ndims)
        self.codomain = constraints.independent(base_transform.codomain, reinterpreted_batch_ndims)

    @property
    def sign(self) -> Tensor | int:
        return self.base_transform.sign

    def _call(self, x: Tensor) -> Tensor:
        require_dims(x.shape, self.domain.event_dim)
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        require_dims(y.shape, self.codomain.event_dim)
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return sum_last(self.base_transform.log_abs_det_jacobian(x, y), self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Shape) -> Shape:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_transform}, {self.reinterpreted_batch_ndims})"


def require_dims(shape: Shape, count: int) -> None:
    if len(shape) < count:
        raise ValueError(f"Too few dimensions: the transform needs {count}, got shape {list(shape)}")


class CatTransform(Transform):
    """Applies each of `tseq` to its own piece along `dim`. The pieces have `lengths`, or else 1."""

    _defined_by = ("transforms", "dim", "lengths")

    def __init__(
        self, tseq: Sequence[Transform], dim: int = 0, lengths: Sequence[int] | None = None, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = _listed(tseq, cache_size), dim
        self.lengths = [1] * len(tseq) if lengths is None else list(lengths)
        if len(self.lengths) != len(tseq):
            raise AssertionError(f"CatTransform: {len(tseq)} transforms need as many lengths, got {self.lengths}")
        self.length, self.bijective = sum(self.lengths), all(each.bijective for each in tseq)
        self.domain = constraints.cat([each.domain for each in tseq], dim, self.lengths)
        self.codomain = constraints.cat([each.codomain for each in tseq], dim, self.lengths)

    def _call(self, x: Tensor) -> Tensor:
        return cat([each(piece) for each, piece in zip(self.transforms, self._pieces(x))], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        return cat([each.inv(piece) for each, piece in zip(self.transforms, self._pieces(y))], self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        dims, dim = self.event_dim, wrap_dim(self.dim, x.ndim)
        parts = [
            sum_last(each.log_abs_det_jacobian(before, after), dims - each.event_dim)
            for each, before, after in zip(self.transforms, self._pieces(x), self._pieces(y))
        ]
        return cat(parts, dim) if dim < x.ndim - dims else stack(parts).sum(0)

    def _pieces(self, x: Tensor) -> Sequence[Tensor]:
        return x.split(self.lengths, self.dim)


class StackTransform(Transform):
    """Applies each of `tseq` to its own slice along `dim`."""

    _defined_by = ("transforms", "dim")

    def __init__(self, tseq: Sequence[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = _listed(tseq, cache_size), dim
        self.bijective = all(each.bijective for each in tseq)
        self.domain = constraints.stack([each.domain for each in tseq], dim)
        self.codomain = constraints.stack([each.codomain for each in tseq], dim)

    def _call(self, x: Tensor) -> Tensor:
        return stack([each(piece) for each, piece in zip(self.transforms, x.unbind(self.dim), strict=True)], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        slices = zip(self.transforms, y.unbind(self.dim), strict=True)
        return stack([each.inv(piece) for each, piece in slices], self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        slices = zip(self.transforms, x.unbind(self.dim), y.unbind(self.dim), strict=True)
        return stack([each.log_abs_det_jacobian(before, after) for each, before, after in slices], self.dim)
