"""The functions whose top-level forms differ from those in `nn.functional`, against PyTorch."""

import pytest
import torch

from gradpy.nn import top_level


def cell(t, gates):
    return t.randn(gates * 4, 3), t.randn(gates * 4, 4), t.randn(gates * 4), t.randn(gates * 4)


def statistics(t):
    return t.randn(2, 3, 4), t.randn(3), t.randn(3), t.randn(3), t.randn(3).exp(), False, 0.1, 1e-3, False


ARGUMENTS = {
    "dropout alpha_dropout feature_alpha_dropout": lambda t: (t.randn(2, 3), 0.5, False),
    "embedding": lambda t: (t.randn(3, 2), t.lib.tensor([2, 0])),
    "constant_pad_nd": lambda t: (t.randn(2, 3), (1, -1), 2),
    "adaptive_max_pool1d": lambda t: (t.randn(2, 5), 2),
    "convolution": lambda t: (t.randn(1, 2, 5), t.randn(2, 3, 2), None, [2], [1], [1], True, [1], 1),
    "conv_tbc": lambda t: (t.randn(5, 2, 3), t.randn(2, 3, 4), t.randn(4), 1),
    "grid_sampler grid_sampler_2d": lambda t: (t.randn(1, 2, 3, 3), t.randn(1, 2, 2, 2), 2, 1, True),
    "batch_norm instance_norm": statistics,
    "layer_norm native_layer_norm": lambda t: (t.randn(2, 3), (3,), t.randn(3), None, 1e-3),
    "native_group_norm": lambda t: (t.randn(2, 4, 3), t.randn(4), t.randn(4), 2, 4, 3, 2, 1e-3),
    "norm_except_dim": lambda t: (t.randn(2, 3, 4), 2, 1),
    "lstm_cell": lambda t: (t.randn(2, 3), (t.randn(2, 4), t.randn(2, 4)), *cell(t, 4)),
    "gru_cell": lambda t: (t.randn(2, 3), t.randn(2, 4), *cell(t, 3)),
    "rnn_tanh_cell rnn_relu_cell": lambda t: (t.randn(2, 3), t.randn(2, 4), *cell(t, 1)),
}
CALLS = {name: arguments for names, arguments in ARGUMENTS.items() for name in names.split()}


@pytest.mark.parametrize("name", CALLS)
def test_agrees_with_pytorch(agree, on_cpu, name):
    agree(lambda t: getattr(torch if t.lib is torch else top_level, name)(*CALLS[name](t)))


def test_a_cell_checks_its_shapes(both_raise):
    both_raise(lambda t: (torch if t.lib is torch else top_level).gru_cell(t.randn(2, 3), t.randn(2, 4), *cell(t, 4)))
