"""Device names, and the user's choice of default device."""

from __future__ import annotations

import operator
import re
from contextvars import ContextVar
from typing import Any

from gradpy.core import spelling


class _GpuType(str):
    """A GPU's type. It prints and hashes as "gpu" or "cuda" and equals both: scripts ask for one, and gradpy for the
    other."""

    def __eq__(self, other: object) -> bool:
        return other in ("gpu", "cuda") if type(other) is str else type(other) is _GpuType

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return _type_named, (_stored_type(self),)


class _MpsType(_GpuType):
    """The type "mps" where it keeps its name. It is "gpu" too, but a script must not take it for "cuda"."""

    def __eq__(self, other: object) -> bool:
        return other in ("gpu", "mps") if type(other) is str else type(other) is _MpsType

    __hash__ = str.__hash__


_GPU, _CUDA, _MPS = _GpuType("gpu"), _GpuType("cuda"), _MpsType("mps")
_TYPES = {
    "gradpy": {"gpu": _GPU, "cuda": _GPU, "mps": _GPU, "cpu": "cpu", "meta": "meta"},
    "torch": {"gpu": _CUDA, "cuda": _CUDA, "mps": _MPS, "cpu": "cpu", "meta": "meta"},
}


def _type_named(name: str) -> str:
    return _TYPES[spelling.package][name]


def _stored_type(kind: str) -> str:
    return "gpu" if type(kind) is _GpuType else str(kind)


# The adapter that a bare "gpu" means. The GPU backend sets it once it has chosen.
current_gpu = 0

# The devices of the `with device(...)` blocks that enclose this code, innermost last.
scopes: ContextVar[tuple[device, ...]] = ContextVar("device_scopes", default=())


class device:
    """Where a tensor lives: `"gpu"`, `"gpu:1"`, `"cpu"` or `"meta"`.

    `"cuda"` and `"mps"` are other spellings of `"gpu"`. In a `with` block, a device is the default one.
    """

    __slots__ = ("index", "type")
    type: str
    index: int | None

    def __init__(self, type: DeviceLike, index: int | None = None) -> None:
        if isinstance(type, device):
            name, number = type.type, type.index
        elif isinstance(type, int) and not isinstance(type, bool):
            name, number = _type_named("gpu"), type
        elif isinstance(type, str):
            match = re.fullmatch(r"([a-z]+)(?::([0-9]+))?", type)
            types = _TYPES[spelling.package]
            if match is None or match[1] not in types:
                raise RuntimeError(f"Expected one of {', '.join(types)} as the device type, got {type!r}")
            name, number = types[match[1]], int(match[2]) if match[2] else None
        else:
            raise TypeError(f"a device is given as a string, an index or a {spelling.package}.device, not {type!r}")
        if index is not None:
            if number is not None:
                raise RuntimeError(f"device {type!r} already has an index, so index={index} cannot be given")
            number = operator.index(index)
        if number is not None and number < 0:
            raise RuntimeError("Device index must not be negative")
        self.type, self.index = name, number

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, device):
            return False
        if self.index is None and other.index is None:
            return self.type == other.type  # a bare "mps" is not a bare "cuda", though each equals the adapter in use
        return identity(self) == identity(other)

    def __hash__(self) -> int:
        return hash(identity(self)[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (stored_name(self),)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """Older pickles hold the slots."""
        self.type, self.index = _type_named(str(state[1]["type"])), state[1]["index"]

    def __str__(self) -> str:
        return str(self.type) if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type='{self.type}'{index})"

    def __enter__(self) -> device:
        scopes.set((*scopes.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        scopes.set(scopes.get()[:-1])


DeviceLike = device | str | int


def identity(of: device) -> tuple[str, int]:
    """Equal for all the names of one place."""
    if isinstance(of.type, _GpuType):
        return "gpu", current_gpu if of.index is None else of.index
    return of.type, 0


def stored_name(of: device) -> str:
    """A device's name in files, where a GPU is not "cuda" even if it prints so."""
    return _stored_type(of.type) + ("" if of.index is None else f":{of.index}")
