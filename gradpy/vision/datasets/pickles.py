"""Reads pickles of lists, dicts and plain arrays, without running any code that they name."""

from __future__ import annotations

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any, cast

import numpy as np


class _Record:
    """Stands for an array or a dtype and only notes its parts. NumPy's own would trust them with its memory."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _encoded(text: str, encoding: str) -> bytes:
    return text.encode("latin1")  # how protocol 2 spells bytes


_ALLOWED: dict[tuple[str, str], Any] = {
    ("numpy", "ndarray"): _Record,
    ("numpy", "dtype"): _Record,
    ("numpy.core.multiarray", "_reconstruct"): _Record,
    ("numpy.core.numeric", "_frombuffer"): _Record,
    ("_codecs", "encode"): _encoded,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = _ALLOWED.get((module.replace("._core", ".core"), name))
        if found is None:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which is not plain data")
        return lambda *arguments: found(*arguments)  # a pickle can set attributes on whatever this returns


def read(path: Path) -> dict[str, Any]:
    """The dict in a file, perhaps written by Python 2. Its values may be arrays of integers."""
    data = path.read_bytes()
    _check_claims(data)
    contents = _Unpickler(io.BytesIO(data), encoding="latin1").load()
    return {
        key.decode() if isinstance(key, bytes) else key: _array(value) if isinstance(value, _Record) else value
        for key, value in contents.items()
    }


def _check_claims(data: bytes) -> None:
    """`pickle` sets aside whatever memory a length or a memo index asks for. `genops` checks each length first."""
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            if opcode.name.endswith("PUT") and cast(int, argument) > count:
                raise ValueError(f"memo index {argument} after {count} instructions")
    except ValueError as error:
        raise pickle.UnpicklingError(f"it is truncated or corrupt: {error!s:.200}") from None


def _array(record: _Record) -> np.ndarray:
    if record.state is None:
        data, dtype, shape, order = record.arguments
    else:
        _, shape, dtype, fortran, data = record.state
        order = "F" if fortran else "C"
    kind = np.dtype(dtype.state[1] + dtype.arguments[0])
    if kind.kind not in "iu":
        raise pickle.UnpicklingError(f"it holds an array of {kind}, not of integers")
    return np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, kind).reshape(shape, order=order)
