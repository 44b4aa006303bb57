"""`gradpy.masked` against PyTorch."""

import numpy as np
import pytest
import torch

import gradpy
from gradpy import masked

VALUES, UPSTREAM = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)


@pytest.mark.parametrize("name", masked.__all__)
def test_values_and_gradients(name, on_cpu):
    def run(lib, functions):
        x, mask = lib.tensor(VALUES, requires_grad=True), lib.tensor([True, False, True, True])
        if name == "logaddexp":
            result = functions.logaddexp(x, 2 * x, input_mask=mask)
        else:
            result = getattr(functions, name)(x, *[1] * (1 + ("norm" in name)), mask=mask)
        if result.requires_grad:
            result.backward(lib.tensor(UPSTREAM if result.ndim == 2 else UPSTREAM[:, 0]))
        return [each.detach().numpy() for each in (result, x.grad) if each is not None]

    for got, want in zip(run(gradpy, masked), run(torch, torch.masked), strict=True):
        np.testing.assert_allclose(got, want, 1e-5, 1e-6, strict=True)


def test_what_is_left_out_does_not_count():
    x, mask = gradpy.tensor([2.0, np.nan, 2.0]), gradpy.tensor([True, False, True])
    assert [each.item() for each in (masked.mean(x, mask=mask), masked.norm(x, -1, mask=mask))] == [2, 1]
    assert masked.median(gradpy.tensor([2**40 + 1, 0, 2**41]), mask=mask).item() == 2**40 + 1


def test_a_mask_must_fit():
    with pytest.raises(IndexError, match="does not fit"):
        masked.sum(gradpy.ones(3), mask=gradpy.ones(2, 3).bool())
