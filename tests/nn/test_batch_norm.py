import numpy as np
import pytest

import gradpy
from gradpy import nn


@pytest.mark.parametrize(
    ("name", "shape", "settings"),
    [
        ("BatchNorm1d", (8, 4), {}),
        ("BatchNorm1d", (2, 4, 4), {"momentum": None}),
        ("BatchNorm2d", (2, 4, 2, 2), {"momentum": 0.3, "eps": 0.1}),
        ("BatchNorm2d", (2, 4, 2, 2), {"affine": False}),
        ("BatchNorm2d", (2, 4, 2, 2), {"bias": False}),
        ("BatchNorm2d", (2, 4, 2, 2), {"track_running_stats": False}),
    ],
)
def test_training_then_evaluation(device, agree, name, shape, settings):
    def run(t):
        layer = getattr(t.nn, name)(4, **settings)
        results = [repr(layer), {key: value.clone() for key, value in layer.state_dict().items()}]
        t.randomized(layer)
        for training in True, True, False:
            x = (t.randn(*shape) * 2 + 3).requires_grad_()
            results.append(t.derivatives(layer.train(training)(x), [x, *layer.parameters()]))
        return results, layer.state_dict()

    agree(run, 2e-4)


def test_training_takes_weights_and_statistics_of_any_shape_and_stride(device):
    x, values = gradpy.randn(5, 4, 3), gradpy.rand(4, 4) + 0.5

    def run(shaped):
        mean, var, weight, bias = (shaped(each.clone()) for each in values)
        weight, bias = weight.detach().requires_grad_(), bias.detach().requires_grad_()
        y = nn.functional.batch_norm(x, mean, var, weight, bias, training=True)
        y.sin().sum().backward()
        assert weight.grad.shape == bias.grad.shape == weight.shape
        return [each.flatten() for each in (y, mean, var, weight.grad, bias.grad)]

    for shaped in (lambda v: v.view(2, 2)), (lambda v: v.repeat_interleave(2)[1::2]):
        gradpy.testing.assert_close(run(shaped), run(lambda v: v))


def test_input_that_needs_no_gradient_and_two_passes_before_backward(device, agree):
    def run(t):
        layer = t.randomized(t.nn.BatchNorm1d(4))
        y = layer(t.randn(8, 4)) * layer(t.randn(4, 8).T).relu_()
        return t.derivatives(y, list(layer.parameters()))

    agree(run)


def test_statistics_stay_when_tracking_is_switched_off(device, agree):
    def run(t):
        layer = t.nn.BatchNorm1d(4)
        layer.track_running_stats = False
        return layer(t.randn(8, 4)), layer.eval()(t.randn(8, 4)), layer.state_dict()

    agree(run)


def test_evaluation_gradient_survives_a_later_training_pass(device):
    layer, x, upstream = nn.BatchNorm1d(4, eps=3.0), gradpy.randn(8, 4, requires_grad=True), gradpy.randn(8, 4)
    y = layer.eval()(x)
    layer.train()(x * 10)
    y.backward(upstream)
    np.testing.assert_allclose(x.grad.numpy(), upstream.numpy() / 2, rtol=1e-6)


def test_empty_batch_leaves_the_statistics(device, agree):
    def run(t):
        layer = t.nn.BatchNorm1d(4)
        y = layer(t.randn(0, 4))
        return y, t.gradients(y, list(layer.parameters())), layer.state_dict()

    agree(run)


def test_no_channels(device, agree):
    agree(lambda t: t.F.batch_norm(t.randn(0), t.randn(0), t.randn(0), training=True))


def test_large_mean_does_not_cancel(device):
    x = gradpy.randn(8, 4) + 1e4
    exact = x.numpy().astype(np.float64)
    np.testing.assert_allclose(nn.BatchNorm1d(4)(x).detach().numpy(), (exact - exact.mean(0)) / exact.std(0), atol=1e-2)


@pytest.mark.parametrize(("momentum", "forward"), [(0.1, 6), (None, 8)])
def test_few_launches_and_no_reads(launches, forbid_reads, momentum, forward):
    layer = nn.BatchNorm2d(4, momentum=momentum)
    x, upstream = gradpy.randn(2, 4, 2, 2, requires_grad=True), gradpy.randn(2, 4, 2, 2)
    forbid_reads()
    assert launches(lambda: layer(x)) <= forward
    y = layer(x)
    assert launches(lambda: y.backward(upstream)) <= 4


def test_saved_tensors_are_checked_and_freed():
    x = gradpy.randn(8, 4)
    used, stale = (nn.BatchNorm1d(4)(x).sum() for _ in range(2))
    used.backward()
    with pytest.raises(RuntimeError, match="second time"):
        used.backward()
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        stale.backward()


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (lambda t: t.nn.BatchNorm1d(3)(t.randn(8, 4)), ["batch_norm", "[3]", "[8, 4]"]),
        (lambda t: t.nn.BatchNorm2d(4)(t.randn(8, 4)), ["4D", "[8, 4]"]),
        (lambda t: t.nn.BatchNorm1d(4)(t.randn(1, 4)), ["more than 1 value"]),
        (lambda t: t.nn.BatchNorm1d(4, eps=0)(t.randn(8, 4)), ["eps"]),
        (lambda t: t.F.batch_norm(t.randn(8, 4), None, None), ["evaluation"]),
        (lambda t: t.F.batch_norm(t.randn(8, 4), t.randn(4), None, training=True), ["both"]),
        (lambda t: t.F.batch_norm(t.randn(8, 4), t.randn(4, grad=True), t.randn(4)), ["not differentiable"]),
    ],
)
def test_errors(both_raise, run, words):
    message = both_raise(run)
    assert all(word in message for word in words)
