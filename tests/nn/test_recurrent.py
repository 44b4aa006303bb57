import numpy as np
import pytest

import gradpy
from gradpy import nn

BOTH = {"num_layers": 2, "bidirectional": True}
LAYERS = [
    ("gpu cpu", "LSTM", BOTH | {"batch_first": True}, (3, 5, 4)),
    ("gpu cpu", "GRU", BOTH, (5, 3, 4)),
    ("gpu cpu", "RNN", {}, (5, 3, 4)),
    ("cpu", "RNN", BOTH | {"nonlinearity": "relu", "bias": False}, (5, 3, 4)),
    ("cpu", "LSTM", BOTH | {"proj_size": 2}, (5, 3, 4)),
    ("cpu", "LSTM", {"bias": False}, (1, 3, 4)),
    ("cpu", "LSTM", BOTH | {"batch_first": True}, (5, 4)),
    ("cpu", "GRU", {"num_layers": 2, "dropout": 1.0}, (5, 4)),
    ("cpu", "GRU", {}, (5, 0, 4)),
    ("cpu", "LSTMCell", {}, (3, 4)),
    ("cpu", "LSTMCell", {"bias": False}, (4,)),
    ("cpu", "GRUCell", {}, (3, 4)),
    ("cpu", "RNNCell", {"nonlinearity": "relu"}, (4,)),
]
pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")  # PyTorch's


def leaves(value):
    return [leaf for each in value for leaf in leaves(each)] if type(value) in (tuple, list) else [value]


def as_one(t, results):
    return t.lib.cat([each.flatten() for each in leaves(results)])


def random_like(t, state):
    made = tuple(t.randn(*each.shape, grad=True) for each in leaves(state))
    return made if isinstance(state, tuple) else made[0]


@pytest.mark.parametrize(
    ("place", "name", "settings", "shape"), [(place, *row) for on, *row in LAYERS for place in on.split()]
)
def test_outputs_states_and_derivatives(agree, place, name, settings, shape):
    def run(t):
        layer, x = t.randomized(getattr(t.nn, name)(4, 8, **settings)), t.randn(*shape, grad=True)
        first = layer(x)
        state = random_like(t, first if name.endswith("Cell") else first[1])
        second = layer(x, state)
        y, inputs = as_one(t, second) / 4, [x, *leaves(state), *layer.parameters()]
        derivatives = t.derivatives(y, inputs) if place == "cpu" and x.numel() else t.gradients(y, inputs)
        return repr(layer), layer.state_dict(), first, second, derivatives

    with gradpy.device(place):
        agree(run)


@pytest.mark.parametrize(
    ("place", "name", "settings", "lengths"),
    [
        ("gpu", "LSTM", BOTH, [2, 5, 4]),
        ("cpu", "LSTM", BOTH | {"proj_size": 2}, [2, 5, 4]),
        ("cpu", "GRU", BOTH, [1, 5, 3]),
        ("cpu", "RNN", BOTH, [5, 2, 2]),
    ],
)
def test_packed_sequences(agree, place, name, settings, lengths):
    def run(t):
        layer, x = t.randomized(getattr(t.nn, name)(4, 8, **settings)), t.randn(5, 3, 4, grad=True)
        packed = t.nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=lengths[0] == 5)
        _, from_zeros = layer(packed)
        state = random_like(t, from_zeros)
        output, last = layer(packed, state)
        padded, found = t.nn.utils.rnn.pad_packed_sequence(output)
        y, inputs = as_one(t, (padded, last)) / 4, [x, *leaves(state), *layer.parameters()]
        return from_zeros, output, found, t.derivatives(y, inputs) if place == "cpu" else (y, t.gradients(y, inputs))

    with gradpy.device(place):
        agree(run)


@pytest.mark.parametrize("name", ["GRU", "GRUCell", "LSTMCell"])
def test_output_may_be_written_and_weights_frozen(agree, name):
    def run(t):
        layer, x = t.randomized(getattr(t.nn, name)(4, 8)).requires_grad_(False), t.randn(3, 4, grad=True)
        return t.derivatives(leaves(layer(x))[0].relu_(), [x])

    with gradpy.device("cpu"):
        agree(run)


def test_padding_and_packing(agree):
    def run(t):
        rnn, parts = t.nn.utils.rnn, [t.randn(length, 2, grad=True) for length in (2, 4, 1)]
        padded = rnn.pad_sequence(parts, batch_first=True, padding_value=-1)
        packed = rnn.pack_sequence(parts, enforce_sorted=False)
        again = rnn.pad_packed_sequence(packed, batch_first=True, padding_value=7, total_length=5)
        return (
            padded,
            rnn.pad_sequence(parts, padding_side="left"),
            rnn.pad_sequence([t.lib.tensor([1, 2]), t.lib.tensor([3])]),
            rnn.pack_padded_sequence(padded, t.lib.tensor([2, 4, 1]), True, False),
            (packed, again, rnn.unpack_sequence(packed)),
            (t.gradients(padded, parts), t.gradients(again[0], parts)),
        )

    with gradpy.device("cpu"):
        agree(run)


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (lambda t: t.nn.LSTM(4, 0), "hidden_size"),
        (lambda t: t.nn.LSTM(4, 8, 2, 0.5), "bias"),
        (lambda t: t.nn.LSTM(4, 8, 2, dropout=2), "dropout"),
        (lambda t: t.nn.LSTM(4, 8, proj_size=8), "proj_size"),
        (lambda t: t.nn.GRU(4, 8, proj_size=2), "proj_size"),
        (lambda t: t.nn.RNN(4, 8, nonlinearity="gelu"), "gelu"),
        (lambda t: t.nn.LSTM(4, 8)(t.randn(2, 3, 5)), "input_size 4"),
        (lambda t: t.nn.LSTM(4, 8)(t.randn(4)), "2D or 3D"),
        (lambda t: t.nn.GRU(4, 8)(t.randn(0, 3, 4)), "at least one step"),
        (lambda t: t.nn.GRU(4, 8)(t.randn(2, 3, 4).long()), "int64"),
        (lambda t: t.nn.GRU(4, 8)(t.randn(2, 3, 4), t.randn(1, 2, 8)), "[1, 3, 8]"),
        (lambda t: t.nn.GRUCell(4, 8)(t.randn(3, 4), t.randn(2, 8)), "[3, 8]"),
        (lambda t: t.nn.utils.rnn.pack_padded_sequence(t.randn(3, 2), [1, 3]), "enforce_sorted"),
        (lambda t: t.nn.utils.rnn.pack_padded_sequence(t.randn(3, 2), [3, 0]), "[3, 0]"),
        (lambda t: t.nn.utils.rnn.pad_sequence([]), "empty"),
        (lambda t: t.nn.utils.rnn.pad_sequence([t.randn(2, 3), t.randn(2, 4)]), "4"),
    ],
)
def test_bad_input(both_raise, run, cause):
    assert cause in both_raise(run)


def test_initial_weights_fill_their_range():
    with gradpy.device("cpu"):
        for parameter in nn.LSTM(32, 100).parameters():
            assert 0.09 < parameter.abs().max() <= np.float32(0.1)


def test_shapes_on_meta():
    with gradpy.device("meta"):
        layer = nn.LSTM(4, 8, **BOTH)
        output, (hidden, _) = layer(gradpy.empty(5, 3, 4))
        output.sum().backward()
    assert (output.shape, hidden.shape, layer.weight_hh_l1.grad.shape) == ((5, 3, 16), (4, 3, 8), (32, 8))


@pytest.mark.parametrize(
    ("name", "size", "settings", "limits"),
    [
        ("LSTM", 37, {"bidirectional": True}, {"software": False, "subgroup": 1, "loop": 24}),  # two steps a launch
        ("GRU", 6, {"bias": False}, {"software": False, "subgroup": 1, "bindings": 8}),
        ("LSTM", 136, {"bidirectional": True}, {}),  # too large for one kernel
        ("GRU", 136, {}, {}),
    ],
)
def test_every_way_to_run_the_steps(agree, limited, name, size, settings, limits):
    def run(t):
        layer, x = getattr(t.nn, name)(4, size, **settings), t.randn(5, 2, 4, grad=True)
        with t.lib.no_grad():
            for each in layer.parameters():
                each.copy_(t.randn(*each.shape) / size**0.5)
        results = layer(x)
        return results, t.gradients(as_one(t, results) / 4, [x, *layer.parameters()])

    with limited(**limits):
        agree(run)


@pytest.mark.parametrize("name", ["LSTM", "GRU"])
@pytest.mark.parametrize(("size", "each"), [(8, 0), (136, 4)])
@pytest.mark.usefixtures("many_bindings")
def test_a_time_step_takes_at_most_four_launches_with_its_gradient(launches, forbid_reads, name, size, each):
    layer = getattr(nn, name)(4, size)
    forbid_reads()

    def count(steps):
        x, upstream = gradpy.ones(steps, 3, 4), gradpy.ones(steps, 3, size)
        layer.zero_grad()
        return launches(lambda: layer(x)[0].backward(upstream))

    assert count(5) - count(4) == each
