import numpy as np
import pytest
import torch

import gradpy
from gradpy import nn


def filled(name, shape, **settings):
    parameter = nn.Parameter(gradpy.empty(shape))
    assert getattr(nn.init, name)(parameter, **settings) is parameter and parameter.is_leaf
    return parameter.detach().numpy()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("uniform_", {"a": -1, "b": 3}),
        ("normal_", {"mean": 2, "std": 3}),
        ("trunc_normal_", {"std": 0.02}),
        ("trunc_normal_", {"mean": 1, "std": 2, "a": 0, "b": 6}),
        ("xavier_uniform_", {"gain": 2}),
        ("xavier_normal_", {}),
        ("kaiming_uniform_", {"a": 2}),
        ("kaiming_normal_", {"mode": "fan_out", "nonlinearity": "tanh"}),
    ],
)
def test_distributions(device, name, settings):
    torch.manual_seed(0)
    shape, levels = (128, 32, 4, 4), np.linspace(0.02, 0.98, 25)
    expected = getattr(torch.nn.init, name)(torch.empty(shape), **settings).numpy()
    ours = filled(name, shape, **settings)
    np.testing.assert_allclose(np.quantile(ours, levels), np.quantile(expected, levels), atol=0.05 * expected.std())


def test_a_generator_repeats(device):
    a, b = (filled("kaiming_normal_", (8, 4), generator=gradpy.Generator().manual_seed(1)) for _ in range(2))
    np.testing.assert_array_equal(a, b)


def test_fixed_values(device, agree):
    def run(t):
        init, new = t.nn.init, t.randn
        gains = [init.calculate_gain(name, 0.2) for name in ("conv2d", "sigmoid", "tanh", "relu", "leaky_relu", "selu")]
        return gains, init.constant_(new(4), 3), init.eye_(new(4, 8)), init.dirac_(new(6, 2, 3, 4), groups=2)

    agree(run)


@pytest.mark.parametrize("shape", [(4, 2, 4), (8, 4), (8, 8)])
def test_orthogonal(device, shape):
    matrix = filled("orthogonal_", shape, gain=2).reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, rtol=1e-5)


def test_sparse(device):
    assert (filled("sparse_", (8, 4), sparsity=0.3) == 0).sum(0).tolist() == [3] * 4


@pytest.mark.parametrize(
    "run",
    [
        *(lambda t, name=name: getattr(t.nn.init, name)(t.randn(4)) for name in ("xavier_normal_", "eye_", "dirac_")),
        lambda t: t.nn.init.orthogonal_(t.randn(4)),
        lambda t: t.nn.init.kaiming_normal_(t.randn(4, 4), mode="fan"),
        lambda t: t.nn.init.calculate_gain("gelu"),
        lambda t: t.nn.init.calculate_gain("leaky_relu", "steep"),
    ],
)
def test_errors(both_raise, run):
    assert both_raise(run)


def test_the_names_that_older_scripts_use():
    weight = gradpy.empty(8, 4, 3, device="cpu")
    with pytest.warns(FutureWarning, match="constant_"):
        assert nn.init.constant(weight, 2).eq(2).all()
    assert nn.init._calculate_correct_fan(weight, "fan_out") == 24 and not hasattr(nn.init, "nothing")
