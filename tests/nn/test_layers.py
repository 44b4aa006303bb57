import numpy as np
import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import nn


def cnn(nn):
    return nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(16, 4)
    )


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda nn: nn.Linear(4, 8), (2, 4, 4)),
        (lambda nn: nn.Linear(4, 8, bias=False), (8, 4)),
        (lambda nn: nn.Conv2d(2, 4, (3, 2), 2, (1, 0), (1, 2), groups=2, bias=False), (2, 2, 4, 4)),
        (lambda nn: nn.Conv2d(2, 4, 2, padding="same"), (2, 4, 4)),
        (lambda nn: nn.Conv2d(2, 4, 3, padding="valid"), (2, 2, 4, 4)),
        (lambda nn: nn.MaxPool2d(3, 2, 1, ceil_mode=True), (2, 2, 4, 4)),
        (lambda nn: nn.Flatten(0, 1), (2, 4, 4)),
        (lambda nn: nn.Identity(3, unused=True), (8, 4)),
        (lambda nn: nn.Dropout(0.3).eval(), (8, 4)),
        (cnn, (2, 2, 4, 4)),
    ],
)
def test_layer(device, agree, make, shape):
    def run(t):
        layer, x = t.randomized(make(t.nn)), t.randn(*shape, grad=True)
        return repr(layer), layer.state_dict(), t.gradients(y := layer(x), [x, *layer.parameters()]), y

    agree(run)


def test_second_derivatives_through_a_model(device, agree):
    def run(t):
        model, x = t.randomized(cnn(t.nn)), t.randn(2, 2, 4, 4, grad=True)
        return t.derivatives(t.F.cross_entropy(model(x), t.lib.tensor([1, 3])), [x, *model.parameters()])

    agree(run, 1e-3)


def test_pooling_returns_indices(device, agree):
    agree(lambda t: t.nn.MaxPool2d(2, return_indices=True)(t.randn(2, 4, 4, 4)))


@pytest.mark.parametrize("make", [lambda: nn.Linear(36, 256), lambda: nn.Conv2d(8, 256, 3, groups=2)])
def test_default_initialisation_fills_the_range_of_the_fan_in(device, make):
    for parameter in make().parameters():
        values = parameter.detach().numpy() * 6
        assert -1.0001 <= values.min() < -0.9 and 0.9 < values.max() <= 1.0001


def test_meta_finds_shape_mistakes_without_allocating(launches):
    def run():
        with gradpy.device("meta"):
            model = cnn(nn)
            loss = F.cross_entropy(model(gradpy.empty(10**9, 2, 4, 4)), gradpy.empty(10**9, dtype=gradpy.int64))
            loss.backward()
            assert all(each.grad.is_meta for each in model.parameters())
            with pytest.raises(RuntimeError, match=r"linear.*\[5, 36\].*\[4, 16\]"):
                model(gradpy.empty(5, 2, 6, 6))
            with pytest.raises(RuntimeError, match=r"conv2d.*\[5, 3, 4, 4\].*\[4, 2, 3, 3\]"):
                model(gradpy.empty(5, 3, 4, 4))

    assert launches(run) == 0


@pytest.mark.parametrize("inplace", [False, True])
def test_dropout(device, inplace):
    x, upstream = (gradpy.rand(4096) + 1).requires_grad_(), gradpy.randn(4096)
    hidden, layer = x.clone(), nn.Dropout(0.25, inplace)
    y = layer(hidden)
    y.backward(upstream)
    kept = y.detach().numpy() != 0
    assert (y is hidden) == inplace
    assert kept.mean() == pytest.approx(0.75, abs=0.03)
    np.testing.assert_allclose(y.detach().numpy(), x.detach().numpy() * kept / 0.75, rtol=1e-6)
    np.testing.assert_allclose(x.grad.numpy(), upstream.numpy() * kept / 0.75, rtol=1e-6)
    assert not gradpy.equal(layer(x.clone()), y)


@pytest.mark.parametrize("p", [0, 1])
def test_dropout_of_none_and_of_all(device, agree, p):
    agree(lambda t: t.derivatives(t.F.dropout(x := t.randn(32, grad=True), p), [x]))


@pytest.mark.parametrize(
    "run",
    [
        lambda t: t.nn.Conv2d(3, 4, 1, groups=2),
        lambda t: t.nn.Conv2d(4, 4, 1, groups=0),
        lambda t: t.nn.Conv2d(4, 4, 1, padding="full"),
        lambda t: t.nn.Conv2d(4, 4, 1, stride=2, padding="same"),
        lambda t: t.nn.Conv2d(4, 4, 1, padding_mode="ones"),
        lambda t: t.nn.Dropout(1.5),
        lambda t: t.F.dropout(t.randn(2), -0.1, training=False),
        lambda t: t.F.dropout(t.lib.tensor([1])),
    ],
)
def test_errors(both_raise, run):
    assert both_raise(run)
