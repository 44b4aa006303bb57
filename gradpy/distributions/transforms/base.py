"""What all transforms share: the inverse, the cache and equality."""

from __future__ import annotations

import copy
from typing import Any, ClassVar

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.distributions import constraints
from gradpy.distributions.constraints import Constraint


class Transform:
    """A subclass defines `_call`, `_inverse` and `log_abs_det_jacobian`.

    With `cache_size=1`, the inverse of the last result is its very input, even where the function has saturated.
    """

    bijective = False
    domain: Constraint = constraints.real
    codomain: Constraint = constraints.real
    _defined_by: ClassVar[tuple[str, ...] | None] = None  # the attributes that `==` compares, if they are known

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, got {cache_size}")
        self._cache_size = cache_size
        self._last: tuple[Tensor, Tensor] | None = None

    def __call__(self, x: Tensor) -> Tensor:
        return self._last[1] if self._last and self._last[0] is x else self._remember(x, self._call(x))[1]

    @property
    def inv(self) -> Transform:
        """The inverse function."""
        return _InverseTransform(self)

    @property
    def event_dim(self) -> int:
        """How many of the last dimensions it transforms together."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError("this transform changes the rank: use domain.event_dim or codomain.event_dim")
        return self.domain.event_dim

    @property
    def sign(self) -> Tensor | int:
        """1 where an elementwise function rises, and -1 where it falls."""
        raise NotImplementedError(f"{type(self).__name__} does not define sign")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the logarithm of how much the function stretches at `x`, whose result is `y`."""
        raise NotImplementedError(f"{type(self).__name__} does not define log_abs_det_jacobian")

    def forward_shape(self, shape: Shape) -> Shape:
        """Return the shape of the result for an input of `shape`."""
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        """Return the shape of the input for a result of `shape`."""
        return shape

    def with_cache(self, cache_size: int = 1) -> Transform:
        """Return this transform if it has that `cache_size`, or else a copy that has."""
        if self._cache_size == cache_size:
            return self
        twin = copy.copy(self)
        Transform.__init__(twin, cache_size)
        for name in self._defined_by or ():
            setattr(twin, name, with_caches(getattr(self, name), cache_size))
        return twin

    def __eq__(self, other: object) -> bool:
        names = vars(type(self)).get("_defined_by")  # not inherited, as a subclass may have more
        if self is other or names is None or type(other) is not type(self):
            return self is other
        return all(_same(getattr(self, name), getattr(other, name)) for name in names)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _inv_call(self, y: Tensor) -> Tensor:
        return self._last[0] if self._last and self._last[1] is y else self._remember(self._inverse(y), y)[0]

    def _remember(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        if self._cache_size:
            self._last = x, y
        return x, y

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _inverse")


def with_caches(value: Any, cache_size: int) -> Any:
    """A transform, or each in a list, with that `cache_size`."""
    if isinstance(value, list):
        return [with_caches(each, cache_size) for each in value]
    return value.with_cache(cache_size) if isinstance(value, Transform) else value


def _same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    return bool(same.all()) if isinstance(same := a == b, Tensor) else same


class _InverseTransform(Transform):
    _defined_by = ("_original",)

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._original, self.bijective = transform, transform.bijective
        self.domain, self.codomain = transform.codomain, transform.domain

    @property
    def inv(self) -> Transform:
        return self._original

    @property
    def sign(self) -> Tensor | int:
        return self._original.sign

    def _call(self, x: Tensor) -> Tensor:
        return self._original._inv_call(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._original(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._original.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Shape) -> Shape:
        return self._original.inverse_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._original.forward_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._original})"
