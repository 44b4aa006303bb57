"""The convolution, pooling, padding and resizing layers. Their functions are in the table of ops."""

import random

import numpy as np
import pytest
import torch

import gradpy
import gradpy.nn.functional as F
from gradpy import nn
from gradpy.engine import repeat

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")

SIGNALS, IMAGES, VOLUMES = (2, 4, 7), (2, 4, 6, 8), (2, 2, 3, 4, 5)


LAYERS = [
    (lambda nn: nn.Conv1d(4, 6, 3, 2, 1, groups=2), SIGNALS),
    (lambda nn: nn.Conv1d(4, 2, 2, padding="same", dilation=3, padding_mode="circular"), SIGNALS[1:]),
    (lambda nn: nn.Conv2d(4, 2, 3, padding=(1, 2), bias=False, padding_mode="reflect"), IMAGES),
    (lambda nn: nn.Conv2d(4, 2, (2, 3), padding="same", padding_mode="replicate"), IMAGES),
    (lambda nn: nn.Conv2d(4, 2, 3, padding="valid", padding_mode="reflect"), IMAGES),
    (lambda nn: nn.ConvTranspose1d(4, 6, 3, 2), SIGNALS),
    (lambda nn: nn.ConvTranspose2d(4, 6, 3, 2, 1, (1, 0), groups=2, dilation=2), IMAGES),
    (lambda nn: nn.ConvTranspose2d(4, 2, 4, 2, 1, bias=False), IMAGES[1:]),
    (lambda nn: nn.MaxPool1d(2, ceil_mode=True), SIGNALS),
    (lambda nn: nn.AvgPool1d(3, 2, 1, count_include_pad=False), SIGNALS),
    (lambda nn: nn.AvgPool2d(2), IMAGES),
    (lambda nn: nn.AvgPool2d((3, 2), 2, 1, True, divisor_override=5), IMAGES),
    (lambda nn: nn.AdaptiveAvgPool1d(3), SIGNALS),
    (lambda nn: nn.AdaptiveAvgPool2d((4, None)), IMAGES),
    (lambda nn: nn.AdaptiveMaxPool1d(3), SIGNALS),
    (lambda nn: nn.AdaptiveMaxPool2d((1, 1)), IMAGES),
    (lambda nn: nn.Upsample(scale_factor=2), IMAGES),
    (lambda nn: nn.Upsample(scale_factor=(1.5, 2), mode="bicubic", align_corners=True), IMAGES),
    (lambda nn: nn.Upsample((4, 3, 7), mode="trilinear"), VOLUMES),
    (lambda nn: nn.UpsamplingNearest2d(5), IMAGES),
    (lambda nn: nn.UpsamplingBilinear2d(scale_factor=2), IMAGES),
    (lambda nn: nn.PixelShuffle(2), IMAGES),
    (lambda nn: nn.PixelUnshuffle(2), IMAGES),
    (lambda nn: nn.Sequential(nn.Unfold(3, 1, 1, 2), nn.Fold((6, 8), 3, 1, 1, 2)), IMAGES),
    (lambda nn: nn.Unflatten(1, (2, -1)), IMAGES),
    (lambda nn: nn.ZeroPad2d((1, 0, 2, -1)), IMAGES),
]


def check_layer(agree, make, shape):
    def run(t):
        layer, x = t.randomized(make(t.nn)), t.randn(*shape, grad=True)
        return repr(layer), layer.state_dict(), t.gradients(y := layer(x), [x, *layer.parameters()]), y

    agree(run)


@pytest.mark.parametrize(("make", "shape"), LAYERS)
def test_layer(on_cpu, agree, make, shape):
    check_layer(agree, make, shape)


@pytest.mark.parametrize("kind", ["Zero", "Constant", "Reflection", "Replication", "Circular"])
@pytest.mark.parametrize("shape", [SIGNALS, IMAGES, VOLUMES])
def test_padding_layer(on_cpu, agree, kind, shape):
    value = [3.5] if kind == "Constant" else []
    check_layer(agree, lambda nn: getattr(nn, f"{kind}Pad{len(shape) - 2}d")(2, *value), shape)


@pytest.mark.parametrize("shape", [SIGNALS, IMAGES])
def test_unpooling_undoes_pooling(on_cpu, agree, shape):
    def run(t):
        pool, unpool = (getattr(t.nn, f"Max{kind}{len(shape) - 2}d") for kind in ("Pool", "Unpool"))
        x = t.randn(*shape, grad=True)
        y = unpool(2)(*pool(2, return_indices=True)(x), output_size=x.shape)
        return repr(unpool(2)), y, t.gradients(y, [x])

    agree(run)


def test_a_window_that_sees_only_padding(device, agree):
    agree(lambda t: t.F.max_pool2d(t.randn(1, 4, 1), 2, 2, (0, 1), (1, 2)))


@pytest.mark.parametrize("software", [False, True])
def test_transposed_convolution_adds_its_bias_once_to_a_split_sum(agree, limited, software):
    with limited(software=software):
        agree(lambda t: t.F.conv_transpose1d(t.randn(1, 1200, 2), t.randn(1200, 2, 2) / 25, t.randn(4), 2, groups=2))


@pytest.mark.parametrize("size", [(11, 16), (2, 2, 12, 15)])
def test_transposed_convolution_reaches_an_output_size(on_cpu, agree, size):
    agree(lambda t: t.randomized(t.nn.ConvTranspose2d(4, 2, 3, 2, 1))(t.randn(*IMAGES), output_size=size))


def test_transposed_convolution_is_initialised_by_its_outputs(on_cpu):
    for parameter in nn.ConvTranspose2d(64, 256, 3, groups=64).parameters():
        values = parameter.detach().numpy() * 6
        assert -1.0001 <= values.min() < -0.9 and 0.9 < values.max() <= 1.0001


def test_scripts_can_subclass_the_convolutions(on_cpu, agree):
    def run(t):
        pair = t.nn.modules.utils._pair

        class Custom(t.nn.modules.conv._ConvNd):
            def __init__(self):
                super().__init__(4, 2, pair(3), pair(1), pair([1, 0]), pair(1), False, pair(0), 1, True, "zeros")

        class Scaled(t.nn.Conv2d):
            def forward(self, x):
                return self._conv_forward(x, 2 * self.weight, None)

        custom, scaled = t.randomized(Custom()), t.randomized(Scaled(4, 2, 3, padding=1, padding_mode="reflect"))
        return repr(custom), custom.state_dict(), scaled(t.randn(*IMAGES))

    agree(run)


@pytest.mark.parametrize("seed", range(40))
def test_random_geometry(on_cpu, agree, seed):
    def run(t):
        rng = random.Random(seed)

        def pair(low, high):
            return rng.randint(low, high), rng.randint(low, high)

        def coin():
            return rng.random() < 0.5

        x, w = t.randn(2, 2, *pair(7, 12), grad=True), t.randn(2, 3, *pair(1, 4))
        results = [
            t.F.conv_transpose2d(x, w, None, pair(2, 3), pair(0, 2), pair(0, 1), 1, pair(1, 2)),
            t.F.avg_pool2d(x, pair(2, 6), pair(1, 3), pair(0, 1), coin(), coin()),
            t.F.adaptive_avg_pool2d(x, pair(1, 14)),
            t.F.adaptive_max_pool2d(x, pair(1, 14)),
            t.F.unfold(x, pair(1, 3), pair(1, 2), pair(0, 2), pair(1, 3)),
            t.F.pad(x, pair(-2, 4) + pair(-2, 4), rng.choice(["constant", "reflect", "replicate"])),
            t.F.interpolate(x, pair(1, 20), mode=rng.choice(["nearest", "nearest-exact"])),
            t.F.interpolate(x, pair(2, 20), None, rng.choice(["bilinear", "bicubic"]), coin(), antialias=coin()),
        ]
        return [(y, t.gradients(y, [x])) for y in results]

    agree(run)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_resizing_bytes(on_cpu, mode):
    """PyTorch rounds its weights to 16 bits, so a smooth result may be one level away."""
    pixels = np.random.default_rng(0).integers(0, 256, (1, 3, 20, 30), np.uint8)
    smooth = mode != "nearest"
    ours, theirs = (
        lib.nn.functional.interpolate(lib.tensor(pixels), (9, 41), mode=mode, antialias=smooth).numpy()
        for lib in (gradpy, torch)
    )
    assert ours.dtype == np.uint8 and abs(ours.astype(int) - theirs).max() <= smooth


@pytest.mark.parametrize(
    ("run", "most"),
    [
        (lambda x: F.avg_pool2d(x, 2), 1),
        (lambda x: F.avg_pool2d(x, 3, 2, 1), 4),
        (lambda x: F.adaptive_avg_pool2d(x, 1), 1),
        (lambda x: F.adaptive_max_pool2d(x, (3, 4)), 7),
        (lambda x: F.interpolate(x, scale_factor=2), 1),
        (lambda x: F.interpolate(x, (8, 4), mode="bilinear"), 4),
        (lambda x: F.pad(x, (3, 2, 4, 0), "reflect"), 1),
        (lambda x: F.conv_transpose2d(x, x.new_empty(2, 3, 3, 2), x.new_empty(3), (2, 3), (1, 0)), 1),
    ],
)
def test_later_calls_only_launch_a_few_kernels(launches, forbid_reads, monkeypatch, run, most):
    x = gradpy.randn(2, 2, 5, 7)
    run(x)
    forbid_reads()
    monkeypatch.setattr(repeat.constants, "add", lambda *_: pytest.fail("a table was uploaded again"))
    assert launches(lambda: run(x)) <= most


@pytest.mark.parametrize(
    "run",
    [
        lambda t: t.nn.ConvTranspose2d(4, 4, 1, padding_mode="reflect"),
        lambda t: t.nn.ConvTranspose2d(4, 3, 1, groups=2),
        lambda t: t.nn.ConvTranspose2d(4, 2, 3, 2)(t.randn(*IMAGES), (15, 17)),
        lambda t: t.nn.ConvTranspose2d(4, 2, 3, 2)(t.randn(*IMAGES), (2, 13, 17)),
        lambda t: t.nn.Conv1d(4, 2, 3)(t.randn(*IMAGES)),
        lambda t: t.nn.Unflatten(1, 4),
        lambda t: t.nn.Unflatten(1, (2, 2.0)),
        lambda t: t.nn.Upsample()(t.randn(*IMAGES)),
    ],
)
def test_errors(on_cpu, both_raise, run):
    assert both_raise(run)


def test_adaptive_maxima_of_large_images_with_ties(agree, on_cpu):
    agree(lambda t: t.F.adaptive_max_pool2d(t.randn(2, 3, 111, 113).round(), (7, 5), return_indices=True))
