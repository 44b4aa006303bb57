"""`gradpy.special` against PyTorch."""

import numpy as np
import pytest
import torch

import gradpy
from gradpy import special


@pytest.mark.parametrize("name", ["entr", "ndtr", "ndtri", "expit", "gammaln", "psi"])
def test_special(name):
    values = [-0.5, 0.0, 0.1, 0.8]
    ours, theirs = getattr(special, name)(gradpy.tensor(values)), getattr(torch.special, name)(torch.tensor(values))
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)


@pytest.mark.parametrize("name", ["entr", "ndtr", "ndtri"])
def test_gradients(name, device):
    def run(lib):
        x = lib.tensor([0.1, 0.5, 0.8], requires_grad=True)
        getattr(lib.special, name)(x).backward(lib.tensor([0.3, -1.2, 2.0]))
        return x.grad.numpy()

    np.testing.assert_allclose(run(gradpy), run(torch), rtol=1e-4)
