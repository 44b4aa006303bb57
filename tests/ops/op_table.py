"""The table of ops. Each file in `rows/` adds the rows of one heading by calling `row`.

A sample is the arguments of one call. NumPy arrays in it stand for tensors, and NumPy types for dtypes.
No row holds an expected value or exception: PyTorch supplies both.
"""

import dataclasses
import importlib
import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

inf, nan = math.inf, math.nan
DTYPES = (np.float32, np.int64, np.int32, np.uint8, np.bool_)


class call:
    """The arguments of one call."""

    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs

    def __repr__(self):
        named = [f"{key}={_describe(value)}" for key, value in self.kwargs.items()]
        return f"({', '.join([*map(_describe, self.args), *named])})"


def _describe(value):
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    return f"[{', '.join(map(_describe, value))}]" if isinstance(value, (list, tuple)) else repr(value)


@dataclasses.dataclass
class Row:
    name: str
    samples: list[call]
    edges: list[call]
    errors: list[call]
    function: Callable | None
    values: bool
    meta: bool


ROWS: dict[str, Row] = {}


def row(names, *samples, edges=(), errors=(), function=None, values=True, meta=True):
    """Add a row for each of the space-separated `names`: a function, or else a `Tensor` method.

    samples: calls that PyTorch accepts. They run in every layout, and in place if the op has that form.
    edges: calls that PyTorch may accept or refuse, such as one for each dtype. The GPU runs one layout.
    errors: calls that PyTorch refuses.
    function: takes the library and the arguments, for a row that is no single function or method.
    values: false if only shapes and dtypes can agree. meta: false if the result depends on values.
    """
    for name in names.split():
        assert name not in ROWS, f"{name} has two rows"
        ROWS[name] = Row(name, list(samples), list(edges), list(errors), function, values, meta)


def functional(name, *samples, **options):
    """Add a row for a function of `nn.functional`."""
    row(name, *samples, function=in_functional(name), **options)


def in_functional(name):
    return lambda lib, *args, **kwargs: getattr(lib.nn.functional, name)(*args, **kwargs)


def load():
    for path in sorted(Path(__file__).parent.glob("rows/[a-z]*.py")):
        importlib.import_module(f"rows.{path.stem}")
    return ROWS


def _generator(*key):
    """Seeded by the request alone, so that adding a row changes no other row's values."""
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def floats(*shape, low=-2, high=2, seed=0):
    """A float32 tensor that requires a gradient."""
    return np.asarray(_generator(shape, seed).uniform(low, high, shape), np.float32)


def complexes(*shape, seed=0):
    """A complex64 tensor that requires a gradient."""
    return np.asarray(floats(*shape, seed=seed) + 1j * floats(*shape, seed=seed + 1000), np.complex64)


def positive(*shape, seed=0):
    return floats(*shape, low=0.5, high=3, seed=seed)


def ints(*shape, low=-9, high=10, dtype=np.int64, seed=0):
    return np.asarray(_generator(shape, seed).integers(low, high, shape)).astype(dtype)


def bools(*shape, seed=0):
    return ints(*shape, low=0, high=2, dtype=np.bool_, seed=seed)


def typed(dtype, *shape, seed=0):
    """A tensor of any dtype. In uint8, the negative numbers wrap to large ones."""
    if dtype is np.bool_:
        return bools(*shape, seed=seed)
    return floats(*shape, seed=seed) if dtype is np.float32 else ints(*shape, dtype=dtype, seed=seed)


def nonzero(dtype, *shape):
    values = typed(dtype, *shape, seed=1)
    return np.where(values == 0, dtype(1), values)


def exactly(values, dtype=np.float32):
    return np.array(values, dtype)


def index(*values):
    return np.array(values, np.int64)


class Constant(np.ndarray):
    """A float tensor that requires no gradient."""


def constant(values):
    return np.asarray(values, np.float32).view(Constant)


def each_dtype(*args, shape=(2, 3), **kwargs):
    """One call for each GPU dtype, with a tensor of that dtype before the other arguments."""
    return [call(typed(dtype, *shape), *args, **kwargs) for dtype in DTYPES]


SPECIAL = exactly([nan, inf, -inf, 0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, 2, -3, 1e-6, 30, -30])
TIES = exactly([[1, 3, 3], [2, 2, 2]])
WITH_NAN = exactly([[1, nan, nan], [-inf, inf, 2]])
