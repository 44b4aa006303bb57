"""Device names, and the user's choice of default device."""

from __future__ import annotations

import operator
import re
from contextvars import ContextVar


class _GpuType(str):
    """The string "gpu", which also equals "cuda": scripts ask `device.type == "cuda"` to learn if they have a GPU."""

    def __eq__(self, other: object) -> bool:
        return other in ("gpu", "cuda") if type(other) is str else isinstance(other, _GpuType)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


_GPU = _GpuType("gpu")
_TYPES = {"gpu": _GPU, "cuda": _GPU, "mps": _GPU, "cpu": "cpu", "meta": "meta"}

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
            name, number = _GPU, type
        elif isinstance(type, str):
            match = re.fullmatch(r"([a-z]+)(?::([0-9]+))?", type)
            if match is None or match[1] not in _TYPES:
                raise RuntimeError(f"Expected one of {', '.join(_TYPES)} as the device type, got {type!r}")
            name, number = _TYPES[match[1]], int(match[2]) if match[2] else None
        else:
            raise TypeError(f"a device is given as a string, an index or a gradpy.device, not {type!r}")
        if index is not None:
            if number is not None:
                raise RuntimeError(f"device {type!r} already has an index, so index={index} cannot be given")
            number = operator.index(index)
        if number is not None and number < 0:
            raise RuntimeError("Device index must not be negative")
        self.type, self.index = name, number

    def _identity(self) -> tuple[str, int]:
        if self.type != "gpu":
            return self.type, 0
        return self.type, current_gpu if self.index is None else self.index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.type)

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
