"""LP and fractional pooling, the losses with layers of their own and other rare layers, against PyTorch."""

import math

import pytest

import gradpy
from gradpy import nn

LAYERS = {
    "LPPool1d": (lambda t: t.nn.LPPool1d(2, 3, 2, ceil_mode=True), (2, 3, 8)),
    "LPPool2d": (lambda t: t.nn.LPPool2d(4, (2, 3)), (2, 4, 6)),
    "LPPool3d": (lambda t: t.nn.LPPool3d(math.inf, 2), (2, 4, 4, 4)),
    "Fractional2d": (lambda t: t.nn.FractionalMaxPool2d(2, (4, 3), None, False, t.randn(2, 3, 2) % 1), (2, 3, 7, 9)),
    "Fractional3d": (lambda t: t.nn.FractionalMaxPool3d(2, None, 0.5, False, t.randn(1, 2, 3) % 1), (2, 3, 7, 9)),
    "ChannelShuffle": (lambda t: t.nn.ChannelShuffle(2), (2, 6, 3)),
    "LazyInstanceNorm1d": (lambda t: t.nn.LazyInstanceNorm1d(), (2, 3, 5)),
    "LazyInstanceNorm2d": (lambda t: t.nn.LazyInstanceNorm2d(), (2, 3, 5, 2)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers(agree, device, name):
    def run(t):
        make, shape = LAYERS[name]
        layer, x = make(t), t.randn(*shape, grad=True)
        return t.derivatives(layer(x), [x]), repr(layer), layer.state_dict()

    agree(run, 1e-3)


def test_lp_pooling_of_zeros_has_a_gradient_of_zero():
    x = gradpy.zeros(1, 4, requires_grad=True)
    nn.functional.lp_pool1d(x, 2, 2).sum().backward()
    assert x.grad.tolist() == [[0] * 4]


def test_fractional_windows_are_random_and_indices_name_the_values():
    x, pool = gradpy.randn(2, 3, 9, 9), nn.FractionalMaxPool2d(2, 5, return_indices=True)
    (values, places), (_, others) = pool(x), pool(x)
    assert values.equal(x.flatten(2).gather(2, places.flatten(2)).view_as(values)) and not places.equal(others)


def test_unpooling_volumes(agree, device):
    def run(t):
        x = t.randn(1, 2, 4, 5, 4, grad=True)
        return t.derivatives(t.nn.MaxUnpool3d(2)(*t.F.max_pool3d_with_indices(x, 2), x.shape), [x])

    agree(run)


def test_multilabel_margin(agree, device):
    def run(t):
        x, labels = t.randn(3, 4, grad=True), t.lib.tensor([[3, 0, -1, 1], [-1, 0, 0, 0], [2, 2, 1, -1]])
        loss = t.nn.MultiLabelMarginLoss(reduction="none")(x, labels)
        return loss, t.gradients(loss, [x])

    agree(run)


def test_adaptive_softmax(agree, on_cpu):
    def run(t):
        layer, x = t.randomized(t.nn.AdaptiveLogSoftmaxWithLoss(8, 10, [3, 6], 2.0, True)), t.randn(5, 8, grad=True)
        output, loss = layer(x, t.lib.tensor([0, 9, 4, 2, 6]))
        single = layer(x[0], t.lib.tensor(7)).output
        return output, single, t.gradients(loss, [x, *layer.parameters()]), layer.log_prob(x), layer.predict(x * 5)

    agree(run)


def test_linear_cross_entropy(agree, on_cpu):
    def run(t):
        layer, x = t.randomized(t.nn.LinearCrossEntropyLoss(4, 3, out_features=(2,), bias=True)), t.randn(2, 4)
        return t.derivatives(layer(x, t.lib.tensor([[0, 2], [-100, 1]])), list(layer.parameters())), repr(layer)

    agree(run)


@pytest.mark.parametrize("soft", [False, True])
def test_chunks_of_linear_cross_entropy_change_nothing(agree, on_cpu, soft):
    def run(t):
        x, layer, weight = t.randn(5, 4, grad=True), t.randn(3, 4, grad=True), t.randn(3).exp()
        target = t.randn(5, 3).softmax(1) if soft else t.lib.tensor([0, 2, -100, 1, 1])
        options = nn.LinearCrossEntropyOptions(batch_chunk_size=2) if t.lib is gradpy else None
        loss = t.F.linear_cross_entropy(
            x * layer[0], layer, target, weight=weight, label_smoothing=0.1, options=options
        )
        return t.derivatives(loss, [x, layer])

    agree(run)


def test_chunks_of_linear_cross_entropy_keep_no_logits():
    x, layer = gradpy.randn(256, 8), nn.LinearCrossEntropyLoss(8, 512, options=nn.LinearCrossEntropyOptions())
    before = gradpy.cuda.memory_allocated()
    loss = layer(x, gradpy.zeros(256, dtype=gradpy.int64))
    assert loss.requires_grad and gradpy.cuda.memory_allocated() - before < 256 * 512


def test_attention_as_a_function(agree, on_cpu):
    def run(t):
        x, static = t.randn(3, 2, 4, grad=True), {"static_k": t.randn(4, 5, 2), "static_v": t.randn(4, 5, 2)}
        weights = t.randn(12, 4), t.randn(12), None, None, True, 0.0, t.randn(4, 4), None
        output, scores = t.F.multi_head_attention_forward(x, x, x, 4, 2, *weights, **static)
        return output, scores, t.gradients(output, [x])

    agree(run)


def test_autocast_reaches_inside_composite_functions():
    x, weight = gradpy.randn(3, 4), gradpy.randn(12, 4)
    with gradpy.autocast("cuda", gradpy.bfloat16):
        arguments = x, x, x, 4, 2, weight, None, None, None, False, 0.0, weight[:4], None
        output, _ = nn.functional.multi_head_attention_forward(*arguments)
        loss = nn.functional.linear_cross_entropy(output, weight, gradpy.arange(3))
    assert (output.dtype, loss.dtype) == (gradpy.bfloat16, gradpy.float32)


@pytest.mark.parametrize(
    "bad",
    [
        lambda t: t.nn.FractionalMaxPool2d(2),
        lambda t: t.nn.FractionalMaxPool2d(2, output_ratio=1.5),
        lambda t: t.F.fractional_max_pool2d(t.randn(1, 4, 4), 2, 4),
        lambda t: t.F.lp_pool1d(t.randn(1, 4), 0, 2),
        lambda t: t.F.multilabel_margin_loss(t.randn(2), t.lib.tensor([0, 2])),
        lambda t: t.nn.AdaptiveLogSoftmaxWithLoss(8, 10, [6, 3]),
        lambda t: t.nn.AdaptiveLogSoftmaxWithLoss(8, 10, [3])(t.randn(8), t.lib.tensor(10)),
    ],
)
def test_bad_arguments(both_raise, on_cpu, bad):
    assert both_raise(bad)


def test_volumes_of_integers_and_empty_batches(agree, on_cpu):
    def run(t):
        x = (t.randn(1, 2, 5, 5, 5) * 9).long()
        pooled = t.F.avg_pool3d(x, 3, 2, 1, True, False), t.F.avg_pool3d(x[:0], 2), t.F.max_pool3d(x[:0].float(), 2)
        return pooled, t.F.local_response_norm(x, 2, 0.1)

    agree(run)
