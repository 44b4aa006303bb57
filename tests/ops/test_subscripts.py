"""Square brackets against PyTorch, with generated subscripts."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from op_table import floats
from parity import assert_same_error, assert_same_values, gradients, outcome, read

import gradpy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, about lists of lists


class Tensor:
    """An index that is given as a tensor. A bare NumPy array is given as it is."""

    def __init__(self, values):
        self.values = values

    def __repr__(self):
        return f"Tensor({self.values!r})"


def spelled(values):
    return st.builds(lambda each, spell: spell(each), values, st.sampled_from([Tensor, np.ndarray.tolist, np.asarray]))


@st.composite
def subscripts(draw):
    """A shape and a subscript for it. The index tensors mostly broadcast."""
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, max_side=4))
    picked = draw(arrays.array_shapes(max_dims=2, max_side=3))
    bound = st.none() | st.integers(-5, 5)
    items, dim = [], 0
    while dim < len(shape):
        inside = st.integers(-shape[dim], shape[dim] - 1)
        kind = draw(st.sampled_from(["index", "slice", "mask", "int", "index", "new", "ellipsis"]))
        width = 1
        if kind == "int":
            item = draw(inside | inside.map(np.int64) | inside.map(np.array).map(Tensor))
        elif kind == "slice":
            item = slice(draw(bound), draw(bound), draw(st.none() | st.integers(1, 3)))
        elif kind == "index":
            sizes = st.sampled_from([picked, picked[-1:], (1,), (*picked[:-1], 1)])
            item = draw(spelled(arrays.arrays(np.int64, sizes, elements=inside)))
        elif kind == "mask":
            width = draw(st.integers(1, len(shape) - dim))
            masks = arrays.arrays(np.bool_, shape[dim : dim + width], fill=st.nothing())
            # PyTorch miscounts an ellipsis beside a list or array mask of several dimensions.
            item = draw(spelled(masks) if width == 1 else masks.map(Tensor))
        elif kind == "new" or any(each is ... for each in items):
            item, width = draw(st.sampled_from([None, None, None, True, False])), 0
        else:
            item, width = ..., draw(st.integers(0, len(shape) - dim))
        items.append(item)
        dim += width
    if not any(each is ... for each in items):
        del items[len(items) - draw(st.integers(0, min(len(items), 1))) :]
    return shape, items[0] if len(items) == 1 and draw(st.booleans()) else tuple(items)


def key_in(lib, key):
    if isinstance(key, tuple):
        return tuple(key_in(lib, each) for each in key)
    return lib.tensor(key.values) if isinstance(key, Tensor) else key


def get(lib, shape, key):
    x = lib.tensor(floats(*shape), requires_grad=True)
    result = x[key_in(lib, key)]
    seen = [read(result), read(*gradients(lib, [result], [x]))]
    x.detach().zero_()
    return [*seen, read(result)]  # shows whether it is a view


def assign(lib, shape, key, number):
    x = lib.tensor(floats(*shape), requires_grad=True)
    # Repeats of an index get equal values, as any of them may win.
    values = lib.tensor(floats(*shape, seed=1))[key_in(lib, key)].clone().requires_grad_()
    result = x.clone()
    result[key_in(lib, key)] = 2.5 if number else values
    return [read(each) for each in (result, *gradients(lib, [result], [x, values]))]


def compare(function, *args):
    want, got = (outcome(function, lib, *args) for lib in (torch, gradpy))
    if isinstance(want, Exception):
        return assert_same_error(got, want)
    if isinstance(got, Exception):
        raise got
    for pair in zip(got, want, strict=True):
        assert_same_values(*pair)


@settings(max_examples=settings.default.max_examples * 8)
@given(subscripts(), st.booleans())
def test_any_subscript_reads_and_assigns_as_in_pytorch(case, number):
    with gradpy.device("cpu"):
        compare(get, *case)
        compare(assign, *case, number)


@settings(max_examples=settings.default.max_examples // 2)
@given(subscripts())
def test_any_subscript_on_the_gpu(case):
    compare(get, *case)
    compare(assign, *case, False)


def test_a_numpy_array_can_be_assigned(device):
    x = gradpy.zeros(3, 2)
    x[[2, 0]] = np.array([[1, 2], [3, 4]])
    x[1] = np.array([5.0, 6.0])
    assert x.tolist() == [[3, 4], [5, 6], [1, 2]]
