"""What all distributions share: shapes, checks and `repr`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from gradpy._tensor import Tensor
from gradpy.core.shapes import Size
from gradpy.distributions.constraints import Constraint, is_dependent
from gradpy.distributions.utils import open_uniform, rounded_like
from gradpy.engine import repeat, transforms
from gradpy.engine.grad_mode import no_grad
from gradpy.ops.checks import refuse
from gradpy.primitives.batching import every_sample

__all__ = ["Distribution"]


class Distribution:
    """A batch of probability distributions. A sample has the shape `sample_shape + batch_shape + event_shape`.

    Parameters, and the values given to `log_prob`, are checked at once, which waits for the GPU.
    `validate_args=False` skips that.
    """

    has_rsample = False
    has_enumerate_support = False
    _validate_args = True
    _unbatched: ClassVar[tuple[str, ...]] = ()  # the tensors that `expand` leaves as they are

    def __init__(
        self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            for name, constraint in self._given().items():
                self._require(f"parameter {name}", getattr(self, name), constraint)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Choose whether distributions check their arguments unless told otherwise."""
        if value not in (True, False):
            raise ValueError(f"set_default_validate_args expects True or False, got {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        """The shape of the batch of distributions."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one distribution."""
        return self._event_shape

    @property
    def arg_constraints(self) -> dict[str, Constraint]:
        """The set in which each parameter must lie."""
        return {}

    @property
    def support(self) -> Constraint | None:
        """The set in which samples lie, if it is known."""
        return None

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        """The likeliest value."""
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        """The variance of each element."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of each element."""
        return self.variance.sqrt()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw samples that carry no gradient."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw samples through which gradients reach the parameters."""
        raise self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        """The older spelling of `sample((n,))`."""
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the logarithm of the density, or of the probability, at `value`."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of a sample no greater than `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """Return the inverse of `cdf`."""
        raise self._lacks("icdf")

    def entropy(self) -> Tensor:
        """Return the entropy of each distribution, in nats."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """Return e to the power of the entropy."""
        return self.entropy().exp()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Return every possible value along a new first dimension, repeated over the batch if `expand`."""
        raise self._lacks("enumerate_support")

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        """Return this distribution with its parameters broadcast to a larger batch.

        A subclass may pass as `_instance` a new object on which it has set attributes of its own.
        """
        wider = self._get_checked_instance(type(self), _instance)
        for name, value in vars(self).items():
            if name not in vars(wider) and isinstance(value, Tensor | Distribution) and self._is_batched(name):
                shape = value.shape if isinstance(value, Tensor) else value.batch_shape
                value = value.expand((*batch_shape, *shape[len(self.batch_shape) :]))
            vars(wider).setdefault(name, value)
        wider._batch_shape = Size(batch_shape)
        return wider

    def _is_batched(self, name: str) -> bool:
        return name not in self._unbatched

    def _get_checked_instance(self, cls: type, _instance: Self | None = None) -> Self:
        return object.__new__(type(self)) if _instance is None else _instance

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self._given()}
        parts = [f"{name}: {each if each.numel() == 1 else each.shape}" for name, each in values.items()]
        return f"{type(self).__name__}({', '.join(parts)})"

    def _given(self) -> dict[str, Constraint]:
        """The constraints of the parameters at hand, without those that would have to be computed."""
        return {name: each for name, each in self.arg_constraints.items() if name in vars(self)}

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _by_inversion(self, like: Tensor, sample_shape: Sequence[int]) -> Tensor:
        """Samples with the dtype and device of a parameter, as `icdf` of uniform numbers."""
        return rounded_like(self.icdf(open_uniform(like, self._extended_shape(sample_shape))), like)

    def _enumerated(self, values: Tensor, expand: bool) -> Tensor:
        values = values.reshape(len(values), *[1] * len(self.batch_shape), *self.event_shape)
        return values.expand(self._extended_shape((len(values),))) if expand else values

    def _validate_sample(self, value: Any) -> None:
        if not self._validate_args:
            return
        if not isinstance(value, Tensor):
            raise ValueError(f"the value must be a Tensor, got {type(value).__name__}")
        shape, expected = value.shape, self._extended_shape()
        broadcasts = all(1 in pair or pair[0] == pair[1] for pair in zip(shape[::-1], expected[::-1]))
        if not broadcasts or shape[len(shape) - len(self.event_shape) :] != self.event_shape:
            raise ValueError(
                f"a value of shape {list(shape)} does not fit batch shape {list(self.batch_shape)} "
                f"and event shape {list(self.event_shape)}"
            )
        if (support := self.support) is not None:
            self._require("value", value, support)

    def _require(self, what: str, value: Tensor, constraint: Constraint) -> None:
        if not isinstance(value, Tensor) or value.is_meta or is_dependent(constraint) or transforms.current.tracer:
            return
        valid = constraint.check(value.detach())
        message = f"Expected {what} of distribution {type(self).__name__} to satisfy the constraint {constraint}"
        if repeat.current.capture:  # reading the answer would make a compiled function eager
            refuse(~valid, message)
        elif not every_sample(valid).all():
            raise ValueError(f"{message}, but found invalid values:\n{value}")

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")
