"""The elements of tensors and arrays as files hold them."""

from __future__ import annotations

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.layout import Layout
from gradpy.ops.from_data import from_numpy
from gradpy.primitives.memory import over, values_of

_CODES = {
    "BOOL": "bool", "U8": "uint8", "U16": "uint16", "U32": "uint32", "U64": "uint64",
    "I8": "int8", "I16": "int16", "I32": "int32", "I64": "int64",
    "F16": "float16", "BF16": "bfloat16", "F32": "float32", "F64": "float64",
    "F8_E4M3": "float8_e4m3fn", "F8_E4M3FNUZ": "float8_e4m3fnuz", "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz", "F8_E8M0": "float8_e8m0fnu", "C64": "complex64",
}  # fmt: skip
IN_SAFETENSORS = {code: dtypes.named(name) for code, name in _CODES.items()}

# What NumPy has only through ml_dtypes.
FOREIGN = {name: each for name, each in dtypes.ALL.items() if each._foreign}


def decode(data: np.ndarray, dtype: dtypes.dtype, byte_order: str = "<") -> np.ndarray:
    """The values in a vector of bytes, in this machine's byte order."""
    bits = data.view(f"{byte_order}u{dtype.itemsize // (2 if dtype.is_complex else 1)}")
    return bits.astype(bits.dtype.newbyteorder("="), copy=False).view(dtype._numpy)


def tensor_of(values: np.ndarray) -> Tensor:
    """Decoded values as a cpu tensor."""
    if values.dtype.kind == "b":  # kernels rely on every true byte being 1
        np.minimum(values.view(np.uint8), 1, out=values.view(np.uint8))
    return from_numpy(values)


def run_of(tensor: Tensor, start: int, count: int) -> np.ndarray:
    """Some of the storage that `tensor` is a view of, as a vector."""
    return values_of(over(tensor, Layout(tensor.dtype, (count,), (1,), start)))
