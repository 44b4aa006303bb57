import math

import numpy as np
import pytest
import torch

import gradpy
import gradpy.nn.functional as F
from gradpy import nn

IN_PLACE = [
    ("ReLU", {}), ("ReLU6", {}), ("LeakyReLU", {}), ("LeakyReLU", {"negative_slope": 0.0}), ("ELU", {"alpha": 0.7}),
    ("SELU", {}), ("SiLU", {}), ("Mish", {}), ("Hardtanh", {}), ("Hardtanh", {"min_val": -3.0, "max_val": 0.5}),
    ("Hardswish", {}), ("Hardsigmoid", {}),
]  # fmt: skip
POINTWISE = [
    *IN_PLACE, ("GELU", {}), ("GELU", {"approximate": "tanh"}), ("Softplus", {}), ("Sigmoid", {}), ("LogSigmoid", {}),
    ("Softplus", {"beta": 2.0, "threshold": 1.0}), ("Tanh", {}), ("LeakyReLU", {"negative_slope": -0.5}),
]  # fmt: skip
KINKS = [-3.0, -1.0, 0.0, 0.5, 1.0, 3.0, 6.0, 20.0]
EXTREMES = [-3e38, -1e30, -1e4, -100.0, -20.0, -1e-20, 1e-20, 25.0, 100.0, 1e4, 1e30, 1e38]


@pytest.mark.parametrize(("name", "settings"), POINTWISE)
def test_values_and_derivatives(device, agree, name, settings):
    def run(t):
        x = (t.randn(32) * 3).requires_grad_()
        layer = getattr(t.nn, name)(**settings)
        y = layer(x)
        # PyTorch has no second derivative of hardsigmoid.
        return repr(layer), (y, t.gradients(y, [x])) if name == "Hardsigmoid" else t.derivatives(y, [x])

    agree(run)


@pytest.mark.parametrize(("name", "settings"), POINTWISE)
def test_kinks_extremes_and_nan(device, name, settings):
    values = np.float32(KINKS + EXTREMES + [math.nan] * 4)
    upstream = np.random.default_rng(0).uniform(1, 2, len(values)).astype(np.float32)
    x, exact = gradpy.tensor(values, requires_grad=True), torch.tensor(values).double().requires_grad_()
    y, expected = getattr(nn, name)(**settings)(x), getattr(torch.nn, name)(**settings)(exact)
    y.backward(gradpy.tensor(upstream))
    expected.backward(torch.tensor(upstream).double())
    np.testing.assert_allclose(y.detach().numpy(), expected.detach(), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(x.grad.numpy()[:-4], exact.grad[:-4], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["relu6", "leaky_relu", "elu", "softplus", "logsigmoid", "hardsigmoid"])
def test_infinities(device, agree, name):
    def run(t):
        x = t.lib.tensor([math.inf, -math.inf] * 4, requires_grad=True)
        y = getattr(t.F, name)(x)
        return y, t.gradients(y, [x])

    agree(run)


@pytest.mark.parametrize("name", ["elu", "softplus", "logsigmoid", "silu", "mish", "gelu", "hardsigmoid"])
def test_second_derivative_vanishes_far_from_zero(device, name):
    x = gradpy.tensor([-1e4, -200.0, 200.0, 1e4] * 2, requires_grad=True)
    (first,) = gradpy.autograd.grad(getattr(F, name)(x).sum(), x, create_graph=True)
    np.testing.assert_allclose(gradpy.autograd.grad(first.sum(), x)[0].numpy(), 0, atol=1e-6)


@pytest.mark.parametrize(("name", "settings"), [*IN_PLACE, ("LeakyReLU", {"negative_slope": -0.5})])
def test_in_place_overwrites_and_has_the_same_gradient(device, agree, name, settings):
    def run(t):
        x = t.lib.cat([t.randn(24) * 3, t.lib.tensor(KINKS)]).requires_grad_()
        hidden, ours = x.clone(), t.lib is gradpy
        y = getattr(t.nn, name)(**settings, inplace=ours)(hidden)
        assert (y is hidden) == ours
        return repr(getattr(t.nn, name)(**settings, inplace=True)), y, t.gradients(y, [x])

    agree(run)


@pytest.mark.parametrize(("name", "settings"), POINTWISE)
def test_one_kernel_each_way(launches, name, settings):
    layer, x, upstream = getattr(nn, name)(**settings), gradpy.randn(32, requires_grad=True), gradpy.randn(32)
    assert launches(lambda: layer(x)) == 1
    y = layer(x)
    assert launches(lambda: gradpy.autograd.grad(y, x, upstream)) == 1


@pytest.mark.parametrize("name", ["Softmax", "LogSoftmax"])
def test_softmax(device, agree, name):
    def run(t):
        x, layer = t.randn(4, 8, grad=True), getattr(t.nn, name)(0)
        with pytest.warns(UserWarning, match="dim"):
            implicit = getattr(t.nn, name)()(x)
        return repr(layer), implicit, t.derivatives(layer(x), [x])

    agree(run)


def test_clipping_keeps_integers(device, agree):
    agree(lambda t: [f(t.lib.tensor([-4, 0, 3, 9])) for f in (t.F.relu6, t.F.hardtanh)])


@pytest.mark.parametrize(
    "run",
    [
        lambda t: t.F.leaky_relu(t.lib.tensor([1])),
        lambda t: t.F.gelu(t.randn(2), approximate="sigmoid"),
        lambda t: t.F.gelu([1.0]),
        lambda t: t.F.hardtanh(t.randn(2), 1, -1),
        lambda t: t.F.hardtanh(t.lib.tensor([1], dtype=t.lib.uint8)),
        lambda t: t.nn.Hardtanh(1, -1),
        lambda t: t.F.silu(t.randn(2, grad=True), inplace=True),
    ],
)
def test_errors(both_raise, run):
    assert both_raise(run)
