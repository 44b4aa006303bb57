"""Attention and transformer layers add no kernel of their own. `test_nn_sequence_training.py` runs them on the GPU."""

import copy
import math

import pytest

import gradpy
from gradpy import nn

pytestmark = [
    pytest.mark.usefixtures("on_cpu"),
    pytest.mark.filterwarnings("ignore:enable_nested_tensor", "ignore:Support for mismatched"),  # PyTorch's
]


def padding(t, *lengths):
    return t.lib.arange(max(lengths)) >= t.lib.tensor(lengths).unsqueeze(1)


def causal(t, size):
    return t.nn.Transformer.generate_square_subsequent_mask(size)


MASKS = {
    "none": lambda t: {},
    "bool": lambda t: {"attn_mask": t.lib.ones(3, 5).triu(1).bool()},
    "each head": lambda t: {"attn_mask": t.randn(4, 3, 5), "average_attn_weights": False},
    "padding": lambda t: {"key_padding_mask": padding(t, 5, 2)},
    "both": lambda t: {"attn_mask": t.randn(3, 5), "key_padding_mask": padding(t, 5, 2)},
    "causal": lambda t: {"attn_mask": t.lib.ones(3, 5).triu(1).bool(), "is_causal": True},
}


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(
    "settings",
    [{}, {"batch_first": True, "bias": False}, {"kdim": 3, "vdim": 5}, {"add_bias_kv": True, "add_zero_attn": True}],
    ids=str,
)
def test_multihead_attention(agree, settings, mask):
    def run(t):
        layer = t.randomized(t.nn.MultiheadAttention(8, 2, **settings))
        inputs = [t.randn(length, 2, width, grad=True) for length, width in ((3, 8), (5, layer.kdim), (5, layer.vdim))]
        results = [repr(layer), layer.state_dict()]
        for need_weights in True, False:
            given = [each.transpose(0, 1) if layer.batch_first else each for each in inputs]
            y, weights = layer(*given, need_weights=need_weights, **MASKS[mask](t))
            results += y, weights, t.gradients(y, [*inputs, *layer.parameters()])
        return results

    agree(run)


@pytest.mark.parametrize("batch_first", [False, True])
def test_unbatched_self_attention(agree, batch_first):
    def run(t):
        layer, x = t.randomized(t.nn.MultiheadAttention(8, 2, batch_first=batch_first)), t.randn(3, 8, grad=True)
        y, weights = layer(x, x, x, t.lib.tensor([False, True, False]), attn_mask=t.randn(2, 3, 3))
        return weights, t.derivatives(y / 8, [x, *layer.parameters()])

    agree(run)


@pytest.mark.parametrize(
    "settings",
    [{}, {"norm_first": True, "activation": "gelu", "bias": False}, {"batch_first": True, "layer_norm_eps": 0.1}],
    ids=str,
)
def test_transformer_with_every_mask(agree, settings):
    def run(t):
        model = t.randomized(t.nn.Transformer(8, 2, 2, 2, 16, 0.0, **settings))
        src, tgt = (t.randn(*((2, n) if model.batch_first else (n, 2)), 8, grad=True) for n in (5, 3))
        masks = t.randn(5, 5), causal(t, 3), t.randn(3, 5), padding(t, 5, 2), padding(t, 2, 3), padding(t, 4, 5)
        y = model(src, tgt, *masks)
        hinted = model(src, tgt, tgt_mask=causal(t, 3), tgt_is_causal=True)
        return repr(model), model.state_dict(), y, hinted, t.gradients(y, [src, tgt, *model.parameters()])

    agree(run)


def test_a_sequence_of_only_padding_gives_no_nan(agree):
    def run(t):
        layer, x = t.randomized(t.nn.TransformerEncoderLayer(8, 2, 16, 0.0)), t.randn(3, 2, 8, grad=True)
        y = layer(x, src_key_padding_mask=padding(t, 3, 0))
        assert not y.isnan().any()
        return y, t.gradients(y, [x])

    agree(run)


def test_dropout_acts_only_in_training():
    layer, x = nn.TransformerEncoderLayer(8, 2, 16, 0.5), gradpy.randn(3, 2, 8)
    _, weights = layer.self_attn(x, x, x, average_attn_weights=False)
    assert 0.2 < (weights == 0).float().mean() < 0.8
    assert not layer(x).equal(layer(x))
    assert layer.eval()(x).equal(copy.deepcopy(layer)(x))


def test_initial_weights():
    model = nn.Transformer(32, 2, 2, 1, 64)
    first, second = model.encoder.layers
    assert not first.linear1.weight.equal(second.linear1.weight)
    assert not first.self_attn.in_proj_bias.any() and not first.self_attn.out_proj.bias.any()
    for weight in first.linear1.weight, nn.MultiheadAttention(32, 2).in_proj_weight:
        assert weight.abs().max().item() == pytest.approx(math.sqrt(6 / sum(weight.shape)), rel=0.01)


def test_shapes_on_meta():
    with gradpy.device("meta"):
        src, tgt = gradpy.empty(5, 2, 8, requires_grad=True), gradpy.empty(3, 2, 8)
        y = nn.Transformer(8, 2, 1, 1, 16)(src, tgt, src_key_padding_mask=gradpy.empty(2, 5, dtype=gradpy.bool))
        y.sum().backward()
    assert (y.shape, src.grad.shape) == (tgt.shape, src.shape)


def attend(t, width=8, **options):
    x = t.randn(3, 2, width)
    return t.nn.MultiheadAttention(8, 2)(x, x, x, **options)


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (lambda t: t.nn.MultiheadAttention(8, 3), "divisible"),
        (lambda t: t.nn.MultiheadAttention(8, 0), "num_heads"),
        (lambda t: attend(t, 6), "[3, 2, 6]"),
        (lambda t: attend(t, is_causal=True), "attn_mask"),
        (lambda t: attend(t, attn_mask=t.randn(2, 2)), "[3, 3]"),
        (lambda t: attend(t, attn_mask=t.randn(3, 3).long()), "int64"),
        (lambda t: attend(t, key_padding_mask=t.randn(3, 2)), "[2, 3]"),
        (lambda t: t.nn.TransformerEncoderLayer(8, 2, activation="tanh"), "tanh"),
        (lambda t: t.nn.Transformer(8, 2, 1, 1, 8)(t.randn(3, 2, 8), t.randn(3, 1, 8)), "batch size"),
    ],
)
def test_bad_input(both_raise, run, cause):
    assert cause in both_raise(run)
