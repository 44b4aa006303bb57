"""The memory behind tensors: `untyped_storage`, `set_`, addresses, and sharing between processes."""

from __future__ import annotations

import functools
import mmap
import operator
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from gradpy._tensor import Tensor, sharing
from gradpy._tensor.tensor import standalone, tracked
from gradpy.core import devices, dtypes, shapes
from gradpy.core.devices import DeviceLike
from gradpy.core.errors import warn
from gradpy.core.layout import contiguous
from gradpy.core.shapes import Dims
from gradpy.engine.repeat import cannot_repeat
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.primitives import memory
from gradpy.primitives.batching import is_batched
from gradpy.primitives.inplace import count_write


class UntypedStorage:
    """The bytes that a tensor shares with its views. `UntypedStorage(n)` allocates `n` of them, on cpu by default."""

    def __init__(self, size: int | Sequence[int] = 0, *, device: DeviceLike = "cpu") -> None:
        self._elements = Tensor._construct((size,), dtypes.uint8, device)

    @classmethod
    def _of(cls, tensor: Tensor, dtype: dtypes.dtype) -> Self:
        if is_batched(tensor):
            raise NotImplementedError("vmap: a batched tensor has no storage of its own")
        result, storage = object.__new__(cls), tensor._array.storage
        result._elements = memory.over(tensor, contiguous(dtype, (storage.nbytes // dtype.itemsize,)))
        return result

    @staticmethod
    def from_file(filename: str | os.PathLike[str], shared: bool = False, nbytes: int = 0) -> UntypedStorage:
        """Return the first `nbytes` of a file, on cpu. Writes reach the file only if it is `shared`."""
        if not nbytes:
            return UntypedStorage()
        if not shared:
            return _FileStorage(filename, nbytes)
        Path(filename).touch()
        return UntypedStorage._of(memory.share(np.memmap(filename, np.uint8, "r+", shape=nbytes)), dtypes.uint8)

    def untyped(self) -> UntypedStorage:
        """Return this storage."""
        return self

    def _like(self, elements: Tensor) -> Self:
        return self._of(elements, self._elements.dtype)

    @property
    def device(self) -> devices.device:
        """Where the memory is."""
        return self._elements.device

    @property
    def is_cuda(self) -> bool:
        """Whether the memory is on a GPU."""
        return self._elements.is_cuda

    def data_ptr(self) -> int:
        """Return the `data_ptr` of a tensor that starts where the memory does."""
        return data_ptr(self._elements)

    def size(self) -> int:
        """Return the number of elements, which are bytes unless the storage is typed."""
        return len(self._elements)

    __len__ = size

    def nbytes(self) -> int:
        """Return the number of bytes."""
        return self._elements.nbytes

    def element_size(self) -> int:
        """Return the bytes in one element."""
        return self._elements.itemsize

    def tolist(self) -> list[Any]:
        """Return the elements as Python numbers."""
        return self._elements.tolist()

    def clone(self) -> Self:
        """Return a copy."""
        return self._like(self._elements.clone())

    def cpu(self) -> Self:
        """Return this storage if it is on cpu, and otherwise a copy there."""
        return self.to(device="cpu")

    def to(self, *, device: DeviceLike, non_blocking: bool = False) -> Self:
        """Return this storage if it is on `device`, and otherwise a copy there."""
        moved = self._elements.to(device)
        return self if moved is self._elements else self._like(moved)

    def cuda(self, device: DeviceLike | None = None, non_blocking: bool = False) -> Self:
        """Like `to`, for a GPU."""
        return self.to(device="gpu" if device is None else device)

    def copy_(self, source: UntypedStorage, non_blocking: bool = False) -> Self:
        """Overwrite the elements with those of an equally long storage."""
        if len(source) != len(self):
            raise RuntimeError(f"size does not match: cannot copy {len(source)} elements into {len(self)}")
        self._elements.copy_(source._elements)
        return self

    def fill_(self, value: float) -> Self:
        """Set every element to `value`."""
        self._elements.fill_(value)
        return self

    def share_memory_(self) -> Self:
        """See `Tensor.share_memory_`."""
        share_memory_(self._elements)
        return self

    def is_shared(self) -> bool:
        """See `Tensor.is_shared`."""
        return is_shared(self._elements)

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._elements[operator.index(index)].item()
        if index.step not in (None, 1) or not self._elements.is_cpu:
            raise RuntimeError("a storage can be sliced only on cpu, and with a step of 1")
        return self._like(memory.share(memory.values_of(self._elements)[index]))

    def __setitem__(self, index: int | slice, value: float) -> None:
        self._elements[index] = value

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UntypedStorage) and other._elements._array.storage is self._elements._array.storage

    def __hash__(self) -> int:
        return hash(self._elements._array.storage)

    def __repr__(self) -> str:
        return f"[{type(self).__name__}(device={self.device}) of size {len(self)}]"


class _FileStorage(UntypedStorage):
    """A slice of it is read, not mapped. Mapped pages would count as memory until the whole file was let go, so a model
    would take twice its size on its way to the GPU."""

    def __init__(self, filename: str | os.PathLike[str], nbytes: int) -> None:
        self._file, self._reading = open(filename, "rb"), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        if (size := os.fstat(self._file.fileno()).st_size) < nbytes:
            raise RuntimeError(f"file {filename} has {size} bytes, fewer than the {nbytes} that were asked for")
        self._nbytes = nbytes

    @functools.cached_property
    def _elements(self) -> Tensor:  # type: ignore[override]
        return memory.share(np.memmap(self._file, np.uint8, "c", shape=self._nbytes))

    def _like(self, elements: Tensor) -> Any:
        return UntypedStorage._of(elements, dtypes.uint8)

    def __getitem__(self, index: int | slice) -> Any:
        if "_elements" in vars(self) or not isinstance(index, slice) or index.step not in (None, 1):
            return super().__getitem__(index)
        span = range(self._nbytes)[index]
        # Pages of its own return to the system when the slice has moved on. The heap would keep them.
        part = (
            np.frombuffer(mmap.mmap(-1, len(span), access=mmap.ACCESS_COPY), np.uint8)
            if len(span) > 2**16
            else np.empty(len(span), np.uint8)
        )
        with self._reading:
            self._file.seek(span.start)
            if self._file.readinto(part.data) != len(part):
                raise RuntimeError(f"file {self._file.name} has become shorter since it was opened")
        return self._like(memory.share(part))


class TypedStorage(UntypedStorage):
    """A storage whose elements have the dtype of the tensor that it came from."""

    @property
    def dtype(self) -> dtypes.dtype:
        """The type of the elements."""
        return self._elements.dtype

    def untyped(self) -> UntypedStorage:
        """Return the same memory as bytes."""
        return untyped_storage(self._elements)


@op(FUNCTION)
def is_storage(obj: object) -> bool:
    """Return whether `obj` is a storage."""
    return isinstance(obj, UntypedStorage)


@op(METHOD)
def untyped_storage(input: Tensor) -> UntypedStorage:
    """Return all the memory of which this tensor is a view, as bytes."""
    cannot_repeat("asks for a tensor's storage")
    return UntypedStorage._of(input, dtypes.uint8)


@op(METHOD)
def storage(input: Tensor) -> TypedStorage:
    """Return all the memory of which this tensor is a view, as elements of its dtype."""
    cannot_repeat("asks for a tensor's storage")
    return TypedStorage._of(input, input.dtype)


@op(METHOD)
def data_ptr(input: Tensor) -> int:
    """Return the address of the first element on cpu. Elsewhere, it is a number that compares as an address would."""
    if is_batched(input):
        raise RuntimeError("vmap: a batched tensor has no one address")
    block, layout = input._array.storage, input._array.layout
    if input.is_meta or not layout.numel:
        return 0
    start = block.data.ctypes.data if input.is_cpu else id(block) * 2**36
    return start + layout.offset * layout.dtype.itemsize


@op(METHOD)
def set_(
    input: Tensor,
    source: Tensor | UntypedStorage | None = None,
    storage_offset: int | None = None,
    size: Dims | None = None,
    stride: Dims | None = None,
) -> Tensor:
    """Make this tensor a view of another's memory, or of a storage, or else empty. It is laid out as the other
    tensor, as a vector of the whole storage, or as `storage_offset`, `size` and `stride` say."""
    if tracked(input, source):
        raise RuntimeError("set_: cannot change the memory of a tensor that requires grad. Use no_grad() or .data.")
    source = input.new_empty(0) if source is None else source
    if isinstance(source, UntypedStorage):
        dtype = source.dtype if isinstance(source, TypedStorage) else input.dtype
        source = UntypedStorage._of(source._elements, dtype)._elements
    if not isinstance(source, Tensor):
        raise TypeError(f"set_(): expected a Tensor or a storage, got {type(source).__name__}")
    if source.dtype is not input.dtype or source.device != input.device:
        raise RuntimeError(
            f"set_: a tensor of {input.dtype} on {input.device} cannot take {source.dtype} on {source.device}"
        )
    if size is not None:
        shape = shapes.new_shape((size,))
        strides = shapes.integers((stride,)) if stride else contiguous(input.dtype, shape).strides
        source = source.detach().as_strided(shape, strides, source.storage_offset() + (storage_offset or 0))
    elif storage_offset is not None or stride is not None:
        raise TypeError("set_(): storage_offset and stride need a size")
    standalone(input).data = source.detach()
    count_write(input)
    return input


@op(METHOD)
def is_set_to(input: Tensor, tensor: Tensor) -> bool:
    """Return whether two tensors are the same view of the same memory."""
    return input._array.storage is tensor._array.storage and input._array.layout == tensor._array.layout


@op(METHOD)
def share_memory_(input: Tensor) -> Tensor:
    """Move a cpu tensor's memory to where the processes that it is sent to write into it too. A GPU's memory belongs
    to one process, so there it only warns."""
    if input.is_cpu:
        cannot_repeat("moves a tensor to shared memory")
        sharing.share(input._array.storage)
    elif input.is_cuda:
        warn(
            "Processes cannot share a GPU's memory: another process gets a copy, and its updates stay there. "
            "Move to cpu before share_memory()."
        )
    return input


@op(METHOD)
def is_shared(input: Tensor) -> bool:
    """Return whether `share_memory_` has nothing left to do, which on a GPU is always so."""
    return input.is_cuda or sharing.is_shared(input._array.storage)
