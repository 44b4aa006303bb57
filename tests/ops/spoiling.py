"""Turns a good call from the table of ops into doubtful ones, each with one argument changed."""

import numpy as np
from op_table import DTYPES, call


def shapes(value):
    if type(value) in (list, tuple) and value:
        return [value[:-1], value + value[-1:]]
    if not isinstance(value, np.ndarray):
        return []
    shape = value.shape
    others = [(), shape[1:], (2, *shape), (*shape, 2)]
    others += [(*shape[:dim], size, *shape[dim + 1 :]) for dim, old in enumerate(shape) for size in (0, old + 1)]
    return [np.resize(value, each).view(type(value)) for each in dict.fromkeys(others) if each != shape]


def integers(value):
    """Dimensions, sizes, and indices given as numbers."""
    return [each for each in (-9, -1, 0, 9, value + 1) if each != value] if type(value) is int else []


@np.errstate(invalid="ignore")
def dtypes(value):
    return [value.astype(dtype) for dtype in DTYPES if dtype != value.dtype] if isinstance(value, np.ndarray) else []


def indices(value):
    might_index = isinstance(value, np.ndarray) and value.dtype == np.int64
    return [np.full_like(value, index) for index in (-99, -1, 99)] if might_index else []


CHANGES = [shapes, integers, dtypes, indices]


def spoiled(sample, change):
    """The calls in which one argument of `sample`, or one item of it, is replaced by a result of `change`."""

    def with_one_changed(values):
        return [[*values[:at], new, *values[at + 1 :]] for at, old in enumerate(values) for new in others(old)]

    def others(value):
        nested = with_one_changed(value) if type(value) in (list, tuple) else []
        return change(value) + [type(value)(each) for each in nested]

    args, kwargs = sample.args, sample.kwargs
    named = [call(*args, **dict(zip(kwargs, each))) for each in with_one_changed(list(kwargs.values()))]
    return [call(*each, **kwargs) for each in with_one_changed(args)] + named
