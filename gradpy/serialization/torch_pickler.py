"""Pickles a value as PyTorch would have pickled its own, with the storages left out."""

from __future__ import annotations

import io
import pickle
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import devices, dtypes
from gradpy.core.shapes import Size
from gradpy.nn import Parameter
from gradpy.serialization import classes, location, reducing, return_types
from gradpy.serialization.classes import Forms
from gradpy.serialization.names import Name
from gradpy.serialization.reducing import NEW, Parts, Reducer, Unsavable
from gradpy.serialization.torch_values import CLASS_PREFIXES

_STORAGE_CLASSES = {name: Name("torch", f"{prefix}Storage") for prefix, name in CLASS_PREFIXES.items()}
_STANDARD = ("builtins", "collections", "argparse", "types", "numpy")  # they pickle well by themselves


@dataclass(eq=False)
class Stored:
    """The whole storage that `tensor` is a view of."""

    key: str
    tensor: Tensor

    @property
    def size(self) -> int:
        return self.length * self.tensor.dtype.itemsize

    @property
    def length(self) -> int:
        return self.tensor._array.storage.nbytes // self.tensor.dtype.itemsize

    @property
    def count(self) -> int:
        """The length as PyTorch counts it. Its newer dtypes have storages of bytes."""
        return self.length if self.tensor.dtype.name in _STORAGE_CLASSES else self.size


def pickled(value: Any, protocol: int, legacy: bool) -> tuple[bytes, list[Stored], Forms]:
    pickler = _Pickler(file := io.BytesIO(), protocol, legacy)
    try:
        pickler.dump(value)
    except Unsavable as error:
        raise Unsavable(f"save(): {error}.") from None
    pickler.reducer.check()
    return file.getvalue(), list(pickler.storages.values()), pickler.reducer.forms


class _Pickler(pickle._Pickler):
    """The one written in Python, as the native one cannot write a name that it is unable to import."""

    def __init__(self, file: io.BytesIO, protocol: int, legacy: bool) -> None:
        super().__init__(file, protocol)
        self.legacy, self.reducer = legacy, Reducer()
        self.storages: dict[tuple[Any, dtypes.dtype], Stored] = {}
        self.names: dict[Name, Name] = {}  # one object for each, so that the memo finds it
        self.simplified: dict[int, tuple[Any, Any]] = {}  # by id, a value and what is saved for it

    def save(self, obj: Any, save_persistent_id: bool = True) -> None:
        if id(obj) not in self.simplified and (simple := self.reducer.simplified(obj)) is not obj:
            self.simplified[id(obj)] = obj, simple
        obj = self.simplified[id(obj)][1] if id(obj) in self.simplified else obj
        if isinstance(obj, Name):
            obj = self.names.setdefault(obj, obj)
        super().save(obj, save_persistent_id)  # type: ignore[misc]

    def persistent_id(self, obj: Any) -> Any:
        if not isinstance(obj, Stored):
            return None
        kind = _STORAGE_CLASSES.get(obj.tensor.dtype.name, Name("torch.storage", "UntypedStorage"))
        saved = location.saved_name(obj.tensor)
        device = "cuda:0" if saved == "gpu" else saved.replace("gpu", "cuda")
        return "storage", kind, obj.key, device, obj.count, *[None] * self.legacy

    def reducer_override(self, obj: Any) -> Any:
        if reducing.is_dense(obj):
            return self._tensor(obj)
        if isinstance(obj, np.ndarray):
            return obj.__reduce__()  # with protocol 5, this pickler would confuse an empty array with b""
        if isinstance(obj, Size):
            return Name("torch", "Size"), (tuple(obj),)
        if name := return_types.SAVED_AS.get(type(obj)):
            return Name("torch.return_types", name), (tuple(obj), {})
        if isinstance(obj, devices.device):
            kind = devices.stored_name(obj).partition(":")[0].replace("gpu", "cuda")
            return Name("torch", "device"), (kind,) if obj.index is None else (kind, obj.index)
        if reducing.is_named(obj):
            if isinstance(obj, type) and obj.__module__ == "builtins":
                return NotImplemented
            return self._named(self.reducer.name(obj), obj)
        if type(obj).__module__.partition(".")[0] in _STANDARD and not classes.is_named_tuple(type(obj)):
            return NotImplemented
        parts = self.reducer.parts(obj)
        if isinstance(parts, Name):
            return self._named(parts, obj)
        if parts.make is NEW and isinstance(parts.arguments[0], Name):
            return parts.arguments[0], parts.arguments[1:]
        return tuple(parts)

    def _named(self, name: Name, obj: Any) -> Any:
        owner, _, last = name.name.rpartition(".")
        if owner and self.proto < 4:  # type: ignore[attr-defined]
            return getattr, (Name(name.module, owner), last)
        return f"{name.module}\n{name.name}"  # a string asks for `save_global`

    def save_global(self, obj: Any, name: str | None = None) -> None:
        if name is None or "\n" not in name:
            return super().save_global(obj, name)  # type: ignore[misc]
        self.write(pickle.GLOBAL + f"{name}\n".encode())  # type: ignore[attr-defined]
        self.memoize(obj)  # type: ignore[attr-defined]

    def _tensor(self, tensor: Tensor) -> tuple[Any, ...]:
        kind, state = self.reducer.tensor_parts(tensor)
        if issubclass(type(tensor), Parameter):  # as in PyTorch, a subclass is saved as a plain one
            arguments: tuple[Any, ...] = tensor._detached(), tensor.requires_grad, OrderedDict()
            if state is None:
                return _rebuild("parameter"), arguments
            return _rebuild("parameter_with_state"), (*arguments, state)
        make, arguments = self._view(tensor)[:2]
        if kind is None and state is None:
            return make, arguments
        return Name("torch._tensor", "_rebuild_from_type_v2"), (
            make,
            kind or Name("torch", "Tensor"),
            arguments,
            state or {},
        )

    def _view(self, tensor: Tensor) -> Parts:
        dtype, shape, strides, offset = tensor._array.layout.fields
        shape, strides = tuple(shape), tuple(strides)
        if tensor.is_meta:
            return Parts(_rebuild("meta_tensor_no_storage"), (dtype, shape, strides, tensor.requires_grad))
        stored = self.storages.setdefault((tensor._array.storage, dtype), Stored(str(len(self.storages)), tensor))
        arguments: tuple[Any, ...] = stored, offset, shape, strides, tensor.requires_grad, OrderedDict()
        if dtype.name in _STORAGE_CLASSES:
            return Parts(_rebuild("tensor_v2"), arguments)
        return Parts(_rebuild("tensor_v3"), (*arguments, dtype))


def _rebuild(what: str) -> Name:
    return Name("torch._utils", f"_rebuild_{what}")
