"""Single ops, views and writes in place, with every size but the channels dynamic."""

import copy
import math

import pytest
from deployed import check

import gradpy
import gradpy.nn.functional as F
from gradpy import arange, randn


def through_views(x):
    y = x * 2
    row, turned = y[:, 0], y.transpose(1, 2)
    y[:, :, 1::2] += 1
    turned[:, -1].mul_(3)
    turned.relu_()
    y.view(-1)[0] = 7
    y.detach()[..., 0].neg_()
    return y, row, turned


def into_new_memory(x):
    y = x.new_empty(len(x), 2, x.size(2))
    y[:, 0], y[:, 1] = x[:, 1], x.sum(1)
    z = gradpy.zeros(len(x), x.size(2), x.size(2))
    z.diagonal(0, 1, 2).copy_(x[:, 0])
    return y, z


def by_masks_and_indices(x):
    x[x < 0] = 0.5
    x[arange(len(x)), x[:, :, 0].argmax(1)] = -1.0
    x.index_add_(1, gradpy.tensor([0, 0]), x[:, 2:] * 2)
    return x


def in_windows(x):
    x = F.pad(x, (0, -x.size(2) % 4))
    return x.view(len(x), 4, x.size(2) // 4, 4).permute(0, 2, 1, 3).reshape(-1, 4, 4)


SEQUENCES = {
    "views": through_views,
    "new memory": into_new_memory,
    "masks and indices": by_masks_and_indices,
    "windows": in_windows,
    "slices": lambda x: (
        x[:, 1:, -6:],
        x[..., :9:2],
        x[-1, None, ..., -1],
        x[..., x.size(2) // 2 :],
        x.narrow(2, 1, 1),
    ),
    "parts": lambda x: (*x.chunk(2, 1), *x.split([1, x.size(2) - 1], 2), x.unbind(1)[2], gradpy.stack([x, -x], -1)),
    "indices": lambda x: (
        x[:, [2, -1]],
        x[arange(len(x)), :, -1],
        x.gather(2, x.argsort(2)),
        x[:, [[0], [1]], [0, -1]],
    ),
    "rearranging": lambda x: (
        x.flip(0, 2),
        x.roll(1, 2),
        x.repeat(2, 1, 2),
        x.repeat_interleave(2, 2),
        x.tril(),
        x.unfold(2, 2, 2),
    ),
    "sizes as numbers": lambda x: (
        x / math.sqrt(x.size(2)),
        x * len(x) + (x.size(2) - 1),
        x[0] / x.numel(),
        x * min(x.size(2), 9),
    ),
    "made from sizes": lambda x: (
        gradpy.eye(len(x)),
        gradpy.linspace(0, 1, x.size(2)),
        gradpy.tensor(x.shape),
        gradpy.full_like(x, 2),
    ),
    "reductions": lambda x: (
        x.sum(),
        x.mean((0, 2)),
        x.prod(1),
        x.var(2),
        x.norm(dim=1),
        x.logsumexp(2),
        x.cumsum(2),
        (x > 0).any(2),
    ),
    "extremes": lambda x: (*x.max(2), x.amin((0, 1)), x.argmin(), *x.topk(2, 1), *x.sort(2, descending=True)),
    "products": lambda x: (
        x @ x.mT,
        gradpy.einsum("bcl,dcl->bd", x, x),
        x[0, 0] @ x[0].T,
        F.normalize(x),
        F.cosine_similarity(x, x + 1),
    ),
    "integers": lambda x: (
        (n := (x * 9).long()) // 4,
        n % -3,
        n.fmod(3),
        n & 5,
        n >> 1,
        n.clamp(-2, 2),
        (n > 0) ^ (n < 3),
        n / 2,
    ),
    "functions": lambda x: (
        x.expm1(),
        x.abs().log1p(),
        x.atan2(x - 1),
        x % 0.7,
        x // 0.7,
        x.trunc(),
        x.erfc(),
        2**x,
        (x / 0).isinf(),
    ),
    "activations": lambda x: [
        f(x) for f in (F.softplus, F.mish, F.elu, F.selu, F.leaky_relu, F.logsigmoid, F.hardsigmoid, F.gelu)
    ],
    "tanh gelu": lambda x: F.gelu(x, approximate="tanh"),
    "norms": lambda x: (
        F.instance_norm(x),
        F.rms_norm(x.mT, [4]),
        F.layer_norm(x.mT, [4]),
        F.batch_norm(x, None, None, training=True),
    ),
    "padding": lambda x: [
        F.pad(x, (1, -1), value=2.0),
        *[F.pad(x, (1, 1), how) for how in ("reflect", "replicate", "circular")],
    ],
    "whole windows": lambda x: (F.max_pool1d(x, x.size(2)), F.avg_pool1d(x, x.size(2)), F.adaptive_max_pool1d(x, 1)),
    "classes": lambda x: (F.one_hot(x.argmax(1), 4), F.cross_entropy(x, x.argmin(1))),
    "distributions": lambda x: gradpy.distributions.Categorical(logits=x).entropy(),
    "copies": lambda x: copy.deepcopy(x * 2) + 1,
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_sequences(name, on_cpu):
    sizes = (2, 5), (1, 2), (3, 12), (5, 23)
    check(SEQUENCES[name], lambda batch, length: (randn(batch, 4, length),), *sizes, dynamic=[{0: "n", 2: "length"}])


IMAGES = {
    "max pool": lambda x: (
        *F.max_pool2d(x, 3, 2, 1, return_indices=True),
        F.max_pool2d(x, 2, 2, 1, ceil_mode=True),
        F.max_pool2d(x, 2, 1, 0, 2),
    ),
    "average pool": lambda x: [F.avg_pool2d(x, 3, 2, 1, ceil, pad) for ceil in (False, True) for pad in (False, True)],
    "adaptive pool": lambda x: (F.adaptive_avg_pool2d(x, (3, 5)), F.adaptive_avg_pool2d(x, (None, 1))),
    "nearest": lambda x: [
        F.interpolate(x, scale_factor=2),
        F.interpolate(x, (9, 14)),
        F.interpolate(x, scale_factor=1.5, mode="nearest-exact"),
    ],
    "smooth": lambda x: [
        F.interpolate(x, None, by, how, corners)
        for by in (0.5, 2)
        for how in ("bilinear", "bicubic")
        for corners in (False, True)
    ],
    "composed": lambda x: (F.lp_pool2d(x, 2, 2), F.upsample_bilinear(x, scale_factor=2)),
    "shuffles": lambda x: (F.pixel_shuffle(x, 2), F.channel_shuffle(x, 2), F.unfold(x, 2)),
    "volumes": lambda x: F.max_pool3d(F.conv3d(x[:, None], gradpy.ones(2, 1, 2, 2, 2), padding="same"), 2),
    "grids": lambda x: F.grid_sample(x, x[:, :2].permute(0, 2, 3, 1), align_corners=False),
}


@pytest.mark.parametrize("name", IMAGES)
def test_images(name, on_cpu):
    sizes = (2, 8, 6), (1, 5, 13), (3, 12, 7)
    check(IMAGES[name], lambda n, *size: (randn(n, 4, *size),), *sizes, dynamic=[{0: "n", 2: "height", 3: "width"}])


def test_what_needs_fixed_image_sizes(device):
    def model(x):
        smooth = F.interpolate(x, (3, 4), mode="bilinear", antialias=True)
        return smooth, F.adaptive_max_pool2d(x, 3), F.avg_pool2d(x, 2, divisor_override=3), F.fold(F.unfold(x, 2), 7, 2)

    check(model, lambda n: (randn(n, 2, 7, 7),), [2], [1], [5], dynamic=[{0: gradpy.onnx.Dim("n", max=64)}])


def test_an_op_without_a_translation_may_make_a_constant():
    check(lambda x: x @ gradpy.linalg.inv(gradpy.eye(3) + 1), lambda n: (randn(n, 3),), [2], [5], dynamic=[{0: "n"}])
