"""The types of element that files hold, and the dtypes as which they load."""

from __future__ import annotations

import numpy as np

from gradpy.core import dtypes
from gradpy.serialization.source import Unreadable

# PyTorch's name for each type: its name in safetensors, its size, and a dtype of gradpy's that has its values.
TYPES = {
    "bool": ("BOOL", 1, "bool"),
    "uint8": ("U8", 1, "uint8"),
    "int8": ("I8", 1, "int32"),
    "int16": ("I16", 2, "int32"),
    "uint16": ("U16", 2, "int32"),
    "int32": ("I32", 4, "int32"),
    "uint32": ("U32", 4, "int64"),
    "int64": ("I64", 8, "int64"),
    "uint64": ("U64", 8, "int64"),
    "float8_e4m3fn": ("F8_E4M3", 1, "float32"),
    "float8_e5m2": ("F8_E5M2", 1, "float32"),
    "float16": ("F16", 2, "float32"),
    "bfloat16": ("BF16", 2, "float32"),
    "float32": ("F32", 4, "float32"),
    "float64": ("F64", 8, "float64"),
}
IN_SAFETENSORS = {code: name for name, (code, _, _) in TYPES.items()}

# The dtypes that a checkpoint may hold as values, such as the one that a script gives to `autocast`.
DTYPES = dtypes.ALL | {each.name: each for each in (dtypes.float16, dtypes.bfloat16)}


def size_of(element: str) -> int:
    return TYPES[element][1]


def loads_as(element: str) -> str:
    return TYPES[element][2]


def decode(data: bytes | bytearray, element: str, byte_order: str = "<") -> np.ndarray:
    """The values in `data`. The floats that NumPy lacks are shifted into the bits of one that it has."""
    if element == "bfloat16":
        return (np.frombuffer(data, byte_order + "u2").astype(np.uint32) << 16).view(np.float32)
    if element.startswith("float8"):
        bits = np.arange(256, dtype=np.uint16)
        table = (bits << 8).view(np.float16)
        if element == "float8_e4m3fn":  # its exponent's bias is 8 less, and it has no infinity
            table = ((bits & 0x80) << 8 | (bits & 0x7F) << 7).view(np.float16) * np.float16(2**8)
            table[[0x7F, 0xFF]] = np.nan
        return table[np.frombuffer(data, np.uint8)]
    return np.frombuffer(data, byte_order + np.dtype(element).str[1:])


def widen(values: np.ndarray) -> np.ndarray:
    """The same values in a dtype that tensors have."""
    if values.dtype.name == "uint64" and values.max(initial=0) >= 2**63:
        raise Unreadable(f"it has a uint64 tensor with the value {values.max()}, which does not fit in int64")
    if values.dtype.name == "bool":  # kernels rely on every true byte being 1
        return np.asarray(values.view(np.uint8) != 0)
    return values.astype(loads_as(values.dtype.name), copy=False)
