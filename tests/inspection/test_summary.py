"""`summary` finds shapes and counts without computing or changing anything."""

import contextlib
import random
import threading

import numpy as np
import pytest

import gradpy
from gradpy import nn


def rows(found):
    return [(each.name, each.output_shape, each.calls, each.params) for each in found.layers]


def test_layers_and_counts(device):
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(144, 10))
    model[0].requires_grad_(False)
    found = gradpy.summary(model, (2, 1, 8, 8))
    assert rows(found) == [
        ("", [2, 10], 1, 0), ("0", [2, 4, 6, 6], 1, 40), ("1", [2, 4, 6, 6], 1, 8), ("2", [2, 144], 1, 0),
        ("3", [2, 10], 1, 1450),
    ]  # fmt: skip
    assert (found.total_params, found.trainable_params, found.non_trainable_params) == (1498, 1458, 40)
    assert (found.output_shape, found.param_bytes) == ([2, 10], 4 * 1498)
    assert [each.trainable_params for each in found.layers] == [0, 0, 8, 0, 1450]
    assert str(found) == repr(found)
    assert str(found).splitlines()[6].split() == ["3", "Linear", "[2,", "10]", "1", "1,450"]


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.unused, self.embed = nn.Linear(1, 1), nn.Embedding(10, 4)
        self.mix, self.head = nn.Linear(4, 4), nn.Linear(4, 10, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens, extra):
        return {"scores": self.head(self.mix(self.mix(self.embed(tokens))) + extra), "note": "text"}


@pytest.mark.parametrize(
    ("shapes", "dtypes"),
    [
        ([(2, 5), gradpy.Size([4])], [gradpy.long, gradpy.float32]),
        ({"extra": [4], "tokens": (2, 5)}, {"tokens": gradpy.long, "extra": gradpy.float32}),
    ],
)
def test_tied_repeated_and_unused_layers(shapes, dtypes):
    found = gradpy.summary(Tied(), shapes, dtypes)
    assert rows(found)[1:] == [
        ("embed", [2, 5, 4], 1, 40), ("mix", [2, 5, 4], 2, 20), ("head", [2, 5, 10], 1, 0), ("unused", None, 0, 2),
    ]  # fmt: skip
    assert found.total_params == 62 and "(40 shared)" in str(found)
    assert found.output_shape == {"scores": [2, 5, 10], "note": None}


@pytest.mark.parametrize("mode", ["eval", "train"])
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.LSTM(4, 6, 2, dropout=0.5, bidirectional=True), ([3, 2, 12], ([4, 2, 6], [4, 2, 6]))),
        (lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8), 2), [3, 2, 4]),
        (lambda: nn.utils.weight_norm(nn.Linear(4, 5)), [3, 2, 5]),
        (lambda: nn.utils.spectral_norm(nn.Linear(4, 5)), [3, 2, 5]),
        (lambda: nn.BatchNorm1d(2, momentum=None), [3, 2, 4]),
        (lambda: nn.InstanceNorm1d(2, track_running_stats=True), [3, 2, 4]),
        (lambda: nn.Linear(4, 1, device="cpu").double(), [3, 2, 1]),
        (lambda: nn.Linear(4, 1, device="meta"), [3, 2, 1]),
    ],
)
def test_library_layers_launch_and_allocate_nothing(gpu, monkeypatch, make, shape, mode):
    model = make()
    launches = gpu.stream.launches
    monkeypatch.setattr(gpu.allocator, "take", None)
    found = gradpy.summary(model, (3, 2, 4), mode=mode)
    assert found.output_shape == shape and gpu.stream.launches == launches
    assert sum(each.params for each in found.layers) == sum(each.numel() for each in model.parameters())


class Restless(nn.Module):
    """Changes all that it can reach."""

    def __init__(self):
        super().__init__()
        self.norm, self.linear, self.lock = nn.BatchNorm1d(3), nn.Linear(3, 3), threading.Lock()
        self.steps, self.seen, self.plain, self.fail = 0, {"all": []}, gradpy.zeros(3), False
        self.generator = gradpy.Generator()
        self.closure = lambda x: self.norm(x)

    def forward(self, x):
        self.steps += 1
        self.seen["all"].append(x)
        self.plain.add_(1)
        self.linear.bias.data = gradpy.rand(3, generator=self.generator)
        self.register_buffer("cache", gradpy.randn(3) * random.random() * np.random.rand())
        y = self.linear(self.closure(x))
        if self.fail:
            self.zero_grad(set_to_none=False)
            y.sum().item()
        return y


@pytest.mark.parametrize("fail", [False, True])
def test_leaves_everything_as_it_was(gpu, fail):
    model = Restless()
    model.linear.register_forward_hook(lambda *args: None)
    model(gradpy.randn(4, 3)).sum().backward()
    model.linear.eval()
    model.fail = fail
    pending = model.linear(gradpy.ones(1, 3, requires_grad=True)).sum()

    def state():
        tensors = [*model.parameters(), *model.buffers(), *(each.grad for each in model.parameters()), model.plain]
        return (
            [(id(each), each.tolist(), each.requires_grad) for each in tensors],
            [(m.training, list(m._forward_hooks), list(m._forward_pre_hooks)) for m in model.modules()],
            (model.steps, len(model.seen["all"]), gradpy.get_default_device()),
            (gradpy.get_rng_state().tolist(), model.generator.get_state().tolist()),
            (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]),
        )

    before, launches = state(), gpu.stream.launches
    with pytest.raises(RuntimeError, match="meta") if fail else contextlib.nullcontext():
        gradpy.summary(model, (2, 3), mode="train")
    assert gpu.stream.launches == launches and state() == before
    model.zero_grad()
    pending.backward()
    assert model.linear.bias.grad.tolist() == [1, 1, 1]


def test_a_batch_of_one_and_a_huge_one():
    for batch in 1, 10**12:
        assert gradpy.summary(nn.BatchNorm1d(3), (batch, 3)).output_shape == [batch, 3]


def test_an_error_names_the_layer():
    with pytest.raises(RuntimeError) as caught:
        gradpy.summary(nn.Sequential(nn.Linear(2, 3), nn.Linear(4, 5)), (1, 2))
    assert "float32 [1, 2]" in caught.value.__notes__[0] and "'1' (Linear)" in caught.value.__notes__[1]


@pytest.mark.parametrize(
    ("error", "match", "arguments"),
    [
        (TypeError, "expected a Module", {"model": len}),
        (TypeError, "tuple of ints", {"input_shape": 3}),
        (TypeError, "tuple of ints", {"input_shape": (None, 3)}),
        (TypeError, "pass its shape", {"input_shape": gradpy.ones(1, device="meta")}),
        (RuntimeError, "negative", {"input_shape": (-1, 3)}),
        (ValueError, "dtypes must match", {"dtypes": [gradpy.long] * 2}),
        (TypeError, "dtype", {"dtypes": "long"}),
        (ValueError, "mode", {"mode": "test"}),
    ],
)
def test_bad_arguments(error, match, arguments):
    with pytest.raises(error, match=match):
        gradpy.summary(**{"model": nn.ReLU(), "input_shape": (1, 3)} | arguments)
