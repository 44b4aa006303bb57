import numpy as np
import pytest

import gradpy
from gradpy import nn

LAYERS = [
    ("gpu cpu", "LayerNorm", (8,), {}, (2, 4, 8)),
    ("cpu", "LayerNorm", (8,), {"bias": False}, (8,)),
    ("cpu", "LayerNorm", ([4, 8],), {"eps": 0.1}, (2, 4, 8)),
    ("cpu", "LayerNorm", (8,), {"elementwise_affine": False}, (4, 8)),
    ("cpu", "RMSNorm", (8,), {}, (2, 4, 8)),
    ("cpu", "RMSNorm", ((4, 8), 0.1, False), {}, (2, 4, 8)),
    ("gpu cpu", "GroupNorm", (2, 4), {}, (2, 4, 8)),
    ("cpu", "GroupNorm", (2, 8), {"bias": False}, (3, 8)),
    ("cpu", "GroupNorm", (4, 4), {"affine": False}, (2, 4, 3, 3)),
    ("cpu", "InstanceNorm1d", (4,), {}, (4, 8)),
    ("gpu cpu", "InstanceNorm1d", (4,), {"affine": True, "track_running_stats": True}, (2, 4, 8)),
    ("cpu", "InstanceNorm2d", (4,), {"track_running_stats": True, "momentum": None}, (1, 4, 3, 3)),
    ("cpu", "InstanceNorm3d", (4,), {"affine": True}, (2, 4, 2, 3, 2)),
    ("cpu", "BatchNorm3d", (4,), {}, (2, 4, 2, 3, 2)),
    ("cpu", "LocalResponseNorm", (2, 0.5), {}, (2, 4, 8)),
    ("cpu", "LocalResponseNorm", (5, 0.5, 0.6, 2.0), {}, (2, 4, 3, 3)),
]


@pytest.mark.parametrize(
    ("place", "name", "args", "settings", "shape"), [(place, *row) for on, *row in LAYERS for place in on.split()]
)
def test_training_then_evaluation(agree, place, name, args, settings, shape):
    def run(t):
        layer = getattr(t.nn, name)(*args, **settings)
        results = [repr(layer), {key: value.clone() for key, value in layer.state_dict().items()}]
        t.randomized(layer)
        for training in True, False:
            x = (t.randn(*shape) * 2 + 3).requires_grad_()
            y, inputs = layer.train(training)(x), [x, *layer.parameters()]
            results.append(t.derivatives(y, inputs) if place == "cpu" else (y, t.gradients(y, inputs)))
        return results, layer.state_dict()

    with gradpy.device(place):
        agree(run, 2e-4)
    with gradpy.device("meta"):
        x = gradpy.empty(shape, requires_grad=True)
        getattr(nn, name)(*args, **settings)(x).sum().backward()
        assert x.grad.shape == shape


def test_result_can_be_written_in_place(agree):
    def run(t):
        x, shift = t.randn(2, 4, 8, grad=True), t.randn(4, grad=True)
        return t.gradients(t.F.group_norm(x, 2, t.randn(4), shift).relu_(), [x, shift])

    with gradpy.device("cpu"):
        agree(run)


def test_large_mean_does_not_cancel():
    x = gradpy.randn(2, 4, 8) + 1e4
    gaps = (exact := x.numpy().astype(np.float64)) - exact.mean(-1, keepdims=True)
    np.testing.assert_allclose(nn.LayerNorm(8)(x).detach().numpy(), gaps / gaps.std(-1, keepdims=True), atol=1e-2)


def test_layer_norm_launches_few_kernels_and_reads_nothing(launches, forbid_reads):
    layer, x, upstream = nn.LayerNorm(8), gradpy.randn(2, 4, 8, requires_grad=True), gradpy.randn(2, 4, 8)
    forbid_reads()
    assert launches(lambda: layer(x)) <= 4
    y = layer(x)
    assert launches(lambda: y.backward(upstream)) <= 6


def test_batch_norm_base_can_be_subclassed(agree):
    def run(t):
        class AnyRank(t.nn.modules.batchnorm._BatchNorm):
            def _check_input_dim(self, input):
                return None

        kinds = t.nn.BatchNorm3d(2), t.nn.InstanceNorm1d(2), t.nn.LayerNorm(2)
        return AnyRank(4)(t.randn(8, 4)), [isinstance(each, t.nn.modules.batchnorm._BatchNorm) for each in kinds]

    with gradpy.device("cpu"):
        agree(run)


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (lambda t: t.nn.LayerNorm(3)(t.randn(8, 4)), ["layer_norm", "[3]", "[8, 4]"]),
        (lambda t: t.F.layer_norm(t.randn(8, 4), ()), ["normalized_shape"]),
        (lambda t: t.F.layer_norm(t.randn(8, 4), 4), ["tuple"]),
        (lambda t: t.F.layer_norm(t.randn(8, 4), [4], t.randn(1)), ["weight", "[1]", "[4]"]),
        (lambda t: t.F.layer_norm(t.randn(8, 4).long(), [4]), ["int64"]),
        (lambda t: t.F.rms_norm(t.randn(4), [2, 4]), ["fewer dimensions"]),
        (lambda t: t.nn.GroupNorm(3, 4), ["divisible"]),
        (lambda t: t.F.group_norm(t.randn(8, 4), 3), ["3 groups", "[8, 4]"]),
        (lambda t: t.F.group_norm(t.randn(1, 4), 4), ["more than 1 value"]),
        (lambda t: t.nn.GroupNorm(2, 6)(t.randn(8, 4)), ["[6]", "[8, 4]"]),
        (lambda t: t.F.instance_norm(t.randn(8, 4, 1)), ["more than 1 value"]),
        (lambda t: t.F.instance_norm(t.randn(8, 4, 2), use_input_stats=False), ["running_mean"]),
        (lambda t: t.nn.InstanceNorm1d(3, affine=True)(t.randn(8, 4, 2)), ["3 channels"]),
        (lambda t: t.nn.InstanceNorm2d(4)(t.randn(8, 4)), ["3D or 4D"]),
        (lambda t: t.F.local_response_norm(t.randn(8, 4), 2), ["3 dimensions"]),
    ],
)
def test_errors(both_raise, run, words):
    message = both_raise(run)
    assert all(word in message for word in words)
