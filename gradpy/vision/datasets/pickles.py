"""Reads pickles of lists, dicts and plain arrays, without running any code that they name."""

from __future__ import annotations

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np

from gradpy.core import plain_values
from gradpy.core.unpickler import Builder, Unpickler, scan


def read(path: Path) -> dict[str, Any]:
    """The dict in a file, perhaps written by Python 2. Its values may be arrays of integers."""
    contents = Unpickler(Builder(plain_values.allowed("latin1")), "latin1").run(scan(path.read_bytes()))
    for value in contents.values():
        if isinstance(value, np.ndarray) and value.dtype.kind not in "iu":
            raise UnpicklingError(f"it holds an array of {value.dtype}, not of integers")
    return {key.decode() if isinstance(key, bytes) else key: value for key, value in contents.items()}
