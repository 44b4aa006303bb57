"""What every op needs: a tensor's state, a way to make one, and the wrapper for public functions."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import numpy as np

from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import devices, dtypes
from gradpy.core.layout import contiguous
from gradpy.core.shapes import Shape, Size
from gradpy.engine.graph import Edge, Leaf, Spec

F = TypeVar("F", bound=Callable[..., Any])


class TensorState:
    """The fields of a `Tensor`. Its methods come from the op families, which import this instead of it."""

    _concrete: ClassVar[type[Tensor]]

    _array: Array
    _edge: Edge | None = None  # where its gradient goes, if it requires one. Read it through `history`.
    _leaf: Leaf | None = None
    _grad: Tensor | None = None
    _base: Tensor | None = None  # the tensor that it is a view of
    _base_edge: Edge | None = None  # the base's edge when `_edge` was made; an in-place op replaces it
    _unlinked = False  # a view whose writes the base's history would miss
    _hides_history = False  # an unlinked view whose base has one
    _counts_writes = True  # false for `.data`

    @property
    def shape(self) -> Size:
        """The size of each dimension."""
        return Size(self._array.layout.shape)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._array.layout.shape)

    @property
    def dtype(self) -> dtypes.dtype:
        """The type of the elements."""
        return self._array.layout.dtype

    @property
    def device(self) -> devices.device:
        """Where the elements are stored."""
        return self._array.storage.backend.device

    def _spec(self) -> Spec:
        return self._array.layout, self._array.storage.backend


if TYPE_CHECKING:
    from gradpy._tensor import Tensor as Tensor
else:
    Tensor = TensorState  # enough for isinstance


def wrap(array: Array) -> Tensor:
    """A tensor with no history."""
    tensor = object.__new__(TensorState._concrete)
    tensor._array = array
    return tensor


def allocate(backend: Backend, dtype: dtypes.dtype, shape: Shape) -> Tensor:
    return wrap(backend.empty(contiguous(dtype, shape)))


def backend_of(tensor: Tensor) -> Backend:
    return tensor._array.storage.backend


def number(op: str, value: object) -> dtypes.Scalar:
    """`value` as a Python bool, int or float."""
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Tensor) and value.numel() == 1:
        return value.item()
    raise TypeError(f"{op}(): expected a Tensor or a number, got {type(value).__name__}")


def require_float(op: str, tensor: Tensor) -> None:
    if not tensor.dtype.is_floating_point:
        raise NotImplementedError(f"{op} is not implemented for {tensor.dtype}: it needs floating point input")


_NUMPY_NAMES = {"axis": "dim", "keepdims": "keepdim"}


def op(function: F) -> F:
    """Give a public function what all of PyTorch's have: `out=`, NumPy's keyword names, and a `TypeError`
    for an argument that should have been a tensor."""

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            if not kwargs:
                return function(*args)
            out = kwargs.pop("out", None)
            result = function(*args, **{_NUMPY_NAMES.get(name, name): value for name, value in kwargs.items()})
            return result if out is None else _deliver(function.__name__, result, out)
        except AttributeError as error:
            given = (*args, *kwargs.values())
            if not any(error.obj is each for each in given) or isinstance(error.obj, Tensor):
                raise
            raise TypeError(f"{function.__name__}(): expected a Tensor, got {type(error.obj).__name__}") from None

    return cast(F, public)


def _deliver(op: str, result: Any, out: Any) -> Any:
    if isinstance(result, tuple):
        return type(result)(*(_deliver(op, *pair) for pair in zip(result, out, strict=True)))
    if result.requires_grad:
        raise RuntimeError(f"{op}(): out= does not support gradients, but an argument requires one")
    if not dtypes.can_cast(result.dtype, out.dtype):
        raise RuntimeError(f"{op}(): a result of {result.dtype} cannot be written into out= of {out.dtype}")
    if out.shape != result.shape:
        out.data = out.new_empty(result.shape)
    return out.copy_(result)
