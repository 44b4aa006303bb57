"""Every row of the table of ops: a replay on other values gives what the eager call gives."""

import re
import warnings

import numpy as np
import op_table
import pytest
from parity import Inputs, for_each, function_of, gradients, read

import gradpy

ROWS = [row for row in op_table.load().values() if row.values]


def observe(function, sample, scale):
    def scaled(value):
        if type(value) in (list, tuple):
            return type(value)(map(scaled, value))
        return (
            np.asarray(value * scale, value.dtype) if type(value) is np.ndarray and value.dtype.kind == "f" else value
        )

    inputs = Inputs(gradpy, "contiguous", False)
    outputs = inputs.call(function, op_table.call(*scaled(sample.args), **sample.kwargs))
    return [read(each) for each in (*outputs, *inputs.wholes, *gradients(gradpy, outputs, inputs.leaves))]


@pytest.mark.parametrize("row", ROWS, ids=[row.name for row in ROWS])
def test_replay_equals_eager(row):
    function = function_of(gradpy, row)

    def check(sample):
        compiled = gradpy.compile(lambda *args, **kwargs: function(*args, **kwargs))
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            observe(compiled, sample, 0.5)
        np.testing.assert_equal(observe(compiled, sample, 1), observe(function, sample, 1))
        reasons = [str(each.message) for each in seen if "gradpy.compile" in str(each.message)]
        assert compiled._plans[0].replays or re.search(
            "reads a tensor's value|as_strided|an in-place op", reasons[0] if reasons else ""
        ), compiled.explain()

    with gradpy.device("cpu"):
        for_each(row, row.samples, check)
