"""The `Tensor` class. Its ops come from the families in `gradpy.ops`."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any, overload

from gradpy.core import dtypes, formats
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Shape, Size
from gradpy.ops import (
    aliases,
    arithmetic,
    contraction,
    conversion,
    counting,
    creation,
    gradients,
    host,
    indexing,
    joining,
    legacy,
    logic,
    matrices,
    norms,
    ordering,
    pointwise,
    printing,
    products,
    random,
    ranks,
    rearrange,
    reduction,
    repeating,
    sampling,
    scattering,
    softmax,
    special,
    statistics,
    subscript,
    views,
)
from gradpy.ops.base import TensorState


class Tensor(
    arithmetic.Methods,
    conversion.Methods,
    creation.Methods,
    host.Methods,
    indexing.Methods,
    joining.Methods,
    logic.Methods,
    ordering.Methods,
    pointwise.Methods,
    printing.Methods,
    products.Methods,
    random.Methods,
    rearrange.Methods,
    reduction.Methods,
    scattering.Methods,
    softmax.Methods,
    statistics.Methods,
    subscript.Methods,
    views.Methods,
    norms.Methods,
    counting.Methods,
    aliases.Methods,
    ranks.Methods,
    special.Methods,
    sampling.Methods,
    matrices.Methods,
    repeating.Methods,
    contraction.Methods,
    legacy.Methods,
    gradients.Methods,
):
    """An array of numbers on one device, which records the ops that made it if it requires a gradient.

    `Tensor(data)` makes a float32 tensor of those values, and `Tensor(2, 3)` an unfilled one of that size.
    """

    def __init__(self, *args: Any, device: DeviceLike | None = None) -> None:
        vars(self).update(vars(legacy.construct(args, dtypes.float32, device)))  # with its history, if it has one

    __hash__ = object.__hash__

    @overload
    def size(self) -> Size: ...
    @overload
    def size(self, dim: int) -> int: ...
    def size(self, dim: int | None = None) -> Size | int:
        """Return the shape, or the size of one dimension."""
        return self.shape if dim is None else self._array.layout.shape[views.real_dim("size", self, dim)]

    @overload
    def stride(self) -> Shape: ...
    @overload
    def stride(self, dim: int) -> int: ...
    def stride(self, dim: int | None = None) -> Shape | int:
        """Return how many elements apart neighbours lie in memory, for each dimension or for one."""
        strides = self._array.layout.strides
        return strides if dim is None else strides[views.real_dim("stride", self, dim)]

    def storage_offset(self) -> int:
        """Return how many elements into its memory the tensor starts."""
        return self._array.layout.offset

    def dim(self) -> int:
        """Return the number of dimensions."""
        return self.ndim

    def numel(self) -> int:
        """Return the number of elements."""
        return self._array.layout.numel

    def element_size(self) -> int:
        """Return the bytes in one element."""
        return self.dtype.itemsize

    ndimension, nelement = dim, numel

    def data_ptr(self) -> int:
        """Return a number that is equal for tensors that start at the same element. It is no address."""
        return id(self._array.storage) * 2**36 + self.storage_offset() * self.itemsize

    def is_contiguous(self, memory_format: formats.memory_format = formats.contiguous_format) -> bool:
        """Return whether the elements lie in memory in that order, row-major by default, without gaps."""
        return formats.is_arranged(self._array.layout, memory_format)

    def is_complex(self) -> bool:
        """Return False: gradpy has no complex dtypes."""
        return self.dtype.is_complex

    def get_device(self) -> int:
        """Return the number of the tensor's GPU, or -1."""
        return -1 if self.device.index is None else self.device.index

    def pin_memory(self) -> Tensor:
        """Return this tensor. Uploads need no pinned memory."""
        return self

    layout, is_sparse = formats.strided, False

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all the elements."""
        return self.numel() * self.itemsize

    def is_floating_point(self) -> bool:
        """Return whether the dtype is float32 or float64."""
        return self.dtype.is_floating_point

    @property
    def is_cuda(self) -> bool:
        """Whether the tensor is on a GPU."""
        return self.device.type == "gpu"

    @property
    def is_cpu(self) -> bool:
        """Whether the tensor is on cpu."""
        return self.device.type == "cpu"

    @property
    def is_meta(self) -> bool:
        """Whether the tensor is on meta, and so has no data."""
        return self.device.type == "meta"

    @property
    def T(self) -> Tensor:
        """A view with the dimensions reversed."""
        return self.permute(tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> Tensor:
        """A view with the last two dimensions swapped."""
        if self.ndim < 2:
            raise RuntimeError(f"mT needs a matrix or a batch of matrices, got shape {list(self.shape)}")
        return self.transpose(-2, -1)

    def __pos__(self) -> Tensor:
        return self

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of a 0-d tensor")
        return self._array.layout.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        if not self.ndim:
            raise TypeError("iteration over a 0-d tensor")
        return iter(self.unbind())

    def __reversed__(self) -> Tensor:
        return self.flip(0)

    def __contains__(self, value: Any) -> bool:
        return bool(self.eq(value).any())

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        if not self.is_leaf:
            raise RuntimeError("Only leaf tensors support deepcopy. Call detach() first.")
        result = memo[id(self)] = _rebuild(type(self), self.detach().clone(), self.requires_grad)
        result.grad = None if self._grad is None else self._grad.detach().clone()
        vars(result).update(copy.deepcopy(own_attributes(self), memo))
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        values = self.shape if self.is_meta else host.values_of(self)
        return (
            _unpickle,
            (type(self), values, self.dtype, str(self.device), self.requires_grad),
            own_attributes(self) or None,
        )


TensorState._concrete = Tensor
_FIELDS = {"_array", *vars(TensorState)}


def own_attributes(tensor: Tensor) -> dict[str, Any]:
    """Those that user code has set on the tensor."""
    return {name: value for name, value in vars(tensor).items() if name not in _FIELDS}


def _rebuild(kind: type[Tensor], values: Tensor, requires_grad: bool) -> Tensor:
    tensor = object.__new__(kind)
    tensor._array = values._array
    return tensor.requires_grad_(requires_grad)


def _unpickle(kind: type[Tensor], values: Any, dtype: dtypes.dtype, device: str, requires_grad: bool) -> Tensor:
    make: Any = creation.empty if device == "meta" else host.tensor
    return _rebuild(kind, make(values, dtype=dtype, device=device), requires_grad)


def is_tensor(obj: object) -> bool:
    """Return whether `obj` is a tensor."""
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    """Return whether a tensor's dtype is float32 or float64."""
    return input.is_floating_point()


def is_complex(input: Tensor) -> bool:
    """Return False: gradpy has no complex dtypes."""
    return input.is_complex()
