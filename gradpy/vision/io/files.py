"""Files as tensors of bytes."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core.dtypes import uint8
from gradpy.ops.from_data import from_numpy

StrPath = str | os.PathLike[str]


def as_bytes(data: Tensor) -> bytes:
    if not isinstance(data, Tensor):
        raise TypeError(f"expected a Tensor of bytes, got {type(data).__name__}")
    if data.dtype is not uint8 or data.ndim != 1:
        raise RuntimeError(f"expected a 1-dimensional uint8 tensor, got {data.dtype} {list(data.shape)}")
    return data.numpy(force=True).tobytes()


def from_bytes(data: bytes) -> Tensor:
    return from_numpy(np.frombuffer(bytearray(data), np.uint8))


def read_file(path: StrPath) -> Tensor:
    """Return a file's bytes as a uint8 tensor on cpu."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise RuntimeError(str(error)) from error
    if not data:
        raise RuntimeError(f"Expected a non empty file: {path}")
    return from_bytes(data)


def write_file(filename: StrPath, data: Tensor) -> None:
    """Write a 1-D uint8 tensor to a file."""
    try:
        Path(filename).write_bytes(as_bytes(data))
    except OSError as error:
        raise RuntimeError(str(error)) from error
