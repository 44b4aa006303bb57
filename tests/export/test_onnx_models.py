"""Whole models give the same outputs in onnxruntime, at sizes other than the example's."""

import runpy
from pathlib import Path

import pytest
from deployed import check

import gradpy
import gradpy.nn.functional as F
from gradpy import nn, randint, randn
from gradpy.onnx import Dim

ROOT = Path(__file__).parents[2]
BATCH, SEQUENCES, IMAGES = {0: "batch"}, {0: "batch", 1: "length"}, {0: "batch", 2: "height", 3: "width"}


def from_script(path, name):
    return runpy.run_path(str(ROOT / path))[name]


def with_statistics(model):
    for each in model.modules():
        if getattr(each, "running_mean", None) is not None:
            each.running_mean.normal_(std=0.2)
            each.running_var.uniform_(0.5, 2)
    return model


def images(batch, height=8, width=8):
    return (randn(batch, 3, height, width),)


@pytest.mark.parametrize("batch", [1, 4])
def test_the_examples_cnn(device, batch, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/mnist")
    model = from_script("examples/mnist/train.py", "CNN")()
    operators = check(model, lambda n: (randn(n, 1, 28, 28),), [batch], [1], [7], dynamic=[BATCH])
    assert operators == ["Conv", "Relu", "MaxPool"] * 2 + ["Reshape", "Gemm", "LogSoftmax"]


def test_the_examples_gpt(device):
    model = from_script("examples/transformer/train.py", "GPT")("abcdefg", 12, 16, 2, 2)
    operators = check(model, lambda *size: (randint(7, size),), (2, 12), (1, 1), (5, 7), dynamic=[SEQUENCES])
    assert operators.count("LayerNormalization") == 5
    assert operators.count("Softmax") == 2


def test_resnet(on_cpu):
    model = with_statistics(from_script("benchmarks/models.py", "build")(gradpy, "resnet"))
    operators = check(model, images, (1, 8, 8), (3, 8, 8), (2, 13, 21), dynamic=[IMAGES])
    assert set(operators) == {"Conv", "BatchNormalization", "Relu", "Add", "GlobalAveragePool", "Reshape", "Gemm"}


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
@pytest.mark.parametrize("options", [{"batch_first": True}, {"num_layers": 2, "bidirectional": True, "bias": False}])
def test_recurrent_layers(on_cpu, kind, options):
    model = kind(3, 5, **options)
    operators = check(model, lambda *size: (randn(*size, 3),), (1, 4), (1, 1), (6, 9), dynamic=[{0: "a", 1: "b"}])
    assert operators.count(kind.__name__) == (4 if "num_layers" in options else 1)


def test_a_state_as_input(device):
    def make(batch):
        return randn(4, batch, 3), (randn(2, batch, 5), randn(2, batch, 5))

    check(nn.LSTM(3, 5, 2), make, [2], [1], [5], dynamic=({1: "n"}, ({1: "n"}, {1: "n"})))
    check(nn.LSTM(3, 6, proj_size=5), lambda n: (randn(4, n, 3),), [2], [1], [5], dynamic=[{1: "n"}])
    check(nn.GRUCell(3, 5), lambda n: (randn(n, 3), randn(n, 5)), [1], [4], dynamic=[BATCH, BATCH])


def test_transformer_with_masks(device):
    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.TransformerEncoder(
                nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True), 1
            )

        def forward(self, x, padding):
            later = gradpy.ones(x.size(1), x.size(1), dtype=gradpy.bool).triu(1)
            return self.layers(x, mask=later, src_key_padding_mask=padding)

    def make(batch, length):
        return randn(batch, length, 8), gradpy.arange(length) > randint(length, (batch, 1))

    check(Encoder(), make, (4, 4), (1, 1), (3, 9), dynamic=[{0: Dim.AUTO, 1: Dim.DYNAMIC}] * 2)


def test_mobilenet_block(device):
    model = nn.Sequential(
        nn.Conv2d(3, 6, 3, 2, 1),
        nn.BatchNorm2d(6),
        nn.ReLU6(inplace=True),
        nn.Conv2d(6, 6, 3, groups=6, padding="same"),
        nn.Hardswish(inplace=True),
        nn.SiLU(),
        nn.GroupNorm(2, 6),
        nn.AdaptiveAvgPool2d((3, 2)),
        nn.Dropout(),
        nn.Flatten(),
    )
    assert "Clip" in check(with_statistics(model), images, (2, 12, 12), (1, 7, 19), dynamic=[IMAGES])


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.up = nn.Conv2d(3, 4, 3, padding=1), nn.ConvTranspose2d(4, 2, 2, 2)

    def forward(self, x):
        skip = self.down(x)
        up = self.up(F.max_pool2d(skip, 2))
        rows, columns = skip.size(2) - up.size(2), skip.size(3) - up.size(3)
        padded = F.pad(up, [columns // 2, columns - columns // 2, rows // 2, rows - rows // 2])
        return gradpy.cat([skip, padded, F.interpolate(up, size=x.shape[2:], mode="bilinear")], 1)


def test_unet(device):
    check(UNet(), images, (1, 8, 8), (2, 11, 6), (3, 4, 31), dynamic=[IMAGES])


def test_vit(on_cpu):
    class ViT(nn.Module):
        def __init__(self):
            super().__init__()
            self.patches, self.token = nn.Conv2d(3, 8, 4, 4), nn.Parameter(randn(1, 1, 8))
            self.attention = nn.MultiheadAttention(8, 2, batch_first=True)

        def forward(self, x):
            x = gradpy.cat([self.token.expand(len(x), -1, -1), self.patches(x).flatten(2).transpose(1, 2)], 1)
            mixed, weights = self.attention(x, x, x)
            return mixed[:, 0], weights

    check(ViT(), images, (1, 8, 8), (3, 12, 22), (1, 4, 4), dynamic=[IMAGES])


@pytest.mark.parametrize("opset", [11, 13, 17, 23])
def test_opsets(on_cpu, opset):
    gpt = from_script("examples/transformer/train.py", "GPT")("abcdefg", 12, 16, 2, 1)
    check(gpt, lambda n: (randint(7, (n, 5)),), [2], [3], dynamic=[BATCH], opset_version=opset)
    check(UNet(), images, [2], [3], dynamic=[BATCH], opset_version=opset)
    check(nn.LSTM(3, 4), lambda n: (randn(2, n, 3),), [2], [3], dynamic=[{1: "n"}], opset_version=opset)


def test_half_precision(device):
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.GELU(), nn.LayerNorm(6), nn.Linear(6, 3), nn.Softmax(1)
    )
    check(model.half(), lambda n: (randn(n, 3, 8, 8).half(),), [2], [3], dynamic=[BATCH], tolerance=4e-3)


def test_autocast_and_compile(device):
    model = gradpy.compile(nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Linear(6, 3)).eval())
    with gradpy.no_grad():
        for _ in range(3):
            model(*images(2))
    check(model, images, [2], [3], dynamic=[BATCH])
    with gradpy.autocast(gradpy.get_default_device().type, gradpy.float16):
        check(model, images, [2], [3], dynamic=[BATCH], tolerance=4e-3)
