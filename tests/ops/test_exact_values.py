"""What the table's tolerance would miss, and gradients for which PyTorch is no oracle."""

import numpy as np
import pytest
import torch
from row_makers import LEFT, RIGHT

import gradpy


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "float64"])
def test_nextafter_gives_the_neighbour(dtype):
    def run(lib):
        a, b = (lib.tensor(each).to(getattr(lib, dtype)) for each in (LEFT, RIGHT))
        return lib.nextafter(a, b).cpu().double().numpy()

    np.testing.assert_array_equal(run(gradpy), run(torch))


def test_as_strided_scatter_gives_the_kept_elements_their_gradient():
    x = gradpy.ones(4, requires_grad=True)
    x.as_strided_scatter(gradpy.zeros(2), (2,), (2,), 1).backward(gradpy.tensor([1.0, 2, 3, 4]))
    assert x.grad.tolist() == [1, 0, 3, 0]


def test_masked_terms_of_logcumsumexp_have_no_nan_gradient():
    x = gradpy.tensor([-np.inf, -np.inf, 0, 0], requires_grad=True)
    x.logcumsumexp(0)[-1].backward()
    assert x.grad.tolist() == [0, 0, 0.5, 0.5]
