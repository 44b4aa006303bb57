"""The table of ops again, with complex numbers in place of its floats."""

import numpy as np
import op_table
import pytest
import torch
from parity import assert_same_values, for_each, observe, outcome

import gradpy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Each new kernel takes time to compile, so the GPU runs one op for each kernel.
KERNELS = (
    "mul div eq where sum mean prod cumsum cumprod matmul addmm conv2d gather scatter_add cat max_pool2d sort amax"
)

# PyTorch refuses these on cpu. They move or add elements, which is right for any.
ONLY_HERE = {"max_unpool1d", "max_unpool2d", "nansum"}
ONLY_THERE = {"adaptive_avg_pool2d", "ldexp", "logcumsumexp", "sinc"}
ROWS = [row for row in op_table.load().values() if row.values and row.name not in ONLY_HERE]


def made_complex(value):
    if type(value) in (list, tuple):
        return type(value)(map(made_complex, value))
    if type(value) is np.ndarray and value.dtype == np.float32:
        return np.asarray(
            value + 0.5j * op_table.floats(*value.shape, seed=int(np.nansum(value) > 0) + 7), np.complex64
        )
    return value


def check(row, sample, layout, thorough):
    sample = op_table.call(*made_complex(sample.args), **{key: made_complex(x) for key, x in sample.kwargs.items()})
    want, got = (outcome(observe, lib, row, sample, layout, False, thorough) for lib in (torch, gradpy))
    if "does not support automatic differentiation" in str(want if isinstance(want, Exception) else ""):
        return
    if isinstance(want, Exception):
        assert isinstance(got, (RuntimeError, TypeError, ValueError, IndexError)), f"PyTorch raises {want!r}"
    elif isinstance(got, Exception):
        assert row.name in ONLY_THERE and isinstance(got, NotImplementedError), repr(got)
    else:
        for label, expected in want.items():
            assert_same_values(got[label], expected, label)


@pytest.mark.parametrize("row", ROWS, ids=[row.name for row in ROWS])
def test_each_op_agrees_with_pytorch_or_refuses_as_it_does(row, on_cpu):
    for_each(row, row.samples, lambda sample: check(row, sample, "strided", thorough=True))


@pytest.mark.parametrize("name", KERNELS.split())
def test_kernels(name):
    check(row := op_table.ROWS[name], row.samples[0], "contiguous", thorough=False)
