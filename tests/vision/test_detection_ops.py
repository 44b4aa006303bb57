"""`gradpy.vision.ops`, against plain loops."""

import itertools
import math

import numpy as np
import pytest

import gradpy
from gradpy.compat.vision_ops import NAMESPACES
from gradpy.vision import ops
from gradpy.vision.ops import bins, suppression

NATIVE = NAMESPACES["torchvision"]
ROIS = np.array(
    [[0, 1, 2, 15, 13], [1, -7, -5, 6.2, 30], [1, 3.3, 3.4, 3.9, 3.7], [0, 50, 50, 60, 60], [1, -90, -70, 200, 110],
     [0, 9, 9, 5, 4], [0, 0, 0, 21, 17]], np.float32,
)  # fmt: skip


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def close(actual, expected, tolerance=2e-5):
    np.testing.assert_allclose(actual.numpy(force=True), expected, atol=tolerance, rtol=tolerance)


def greedy(boxes, scores, groups, threshold):
    kept, areas = [], np.prod(boxes[:, 2:] - boxes[:, :2], 1)
    for i in np.argsort(-scores, kind="stable"):
        sides = np.minimum(boxes[kept, 2:], boxes[i, 2:]) - np.maximum(boxes[kept, :2], boxes[i, :2])
        shared = sides.clip(0).prod(1)
        if not ((shared / (areas[kept] + areas[i] - shared) > threshold) & (groups[kept] == groups[i])).any():
            kept.append(i)
    return kept


def test_nms(device, monkeypatch):
    monkeypatch.setattr(suppression, "_BLOCK", 128)
    monkeypatch.setattr(suppression, "_MOST_PAIRS", 8192)
    corners = np.round(floats(400, 2) * 8)
    boxes, scores = np.hstack([corners, corners + 4 + np.round(abs(floats(400, 2, seed=1)) * 6)]), floats(400).round(1)
    groups, given = np.arange(400) % 3 + 2**30, (gradpy.tensor(boxes), gradpy.tensor(scores))
    assert NATIVE["nms"](*given, 0.5).tolist() == greedy(boxes, scores, groups * 0, 0.5)
    assert ops.batched_nms(*given, gradpy.tensor(groups), 0.25).tolist() == greedy(boxes, scores, groups, 0.25)
    chain = gradpy.arange(200.0)[:, None] * gradpy.tensor([1, 0, 1, 0]) + gradpy.tensor([0, 0, 4, 4])
    assert ops.nms(chain, gradpy.ones(200), 0.5).tolist() == list(range(0, 200, 2))
    nothing = ops.batched_nms(gradpy.zeros(0, 4), gradpy.zeros(0), gradpy.zeros(0), 0.5)
    assert (nothing.shape, nothing.dtype, nothing.device.type) == ((0,), gradpy.int64, device)


def sample_weights(low, high, index, count, size, ratio):
    """Each pixel's share, along one axis, in a bin of bilinear samples."""
    weights, width = np.zeros(size), (high - low) / count
    samples = ratio if ratio > 0 else math.ceil(width)
    for k in range(samples):
        if -1 <= (point := low + index * width + (k + 0.5) * width / samples) <= size:
            weights += (1 - abs(np.arange(size) - np.clip(point, 0, size - 1))).clip(0) / samples
    return weights


def whole_pixels(low, high, index, count, size, extra):
    low, high = (int(each + math.copysign(0.5, each)) for each in (low, high))
    width = np.float32(max(high - low + extra, 1)) / np.float32(count)
    ends = np.clip([low + math.floor(index * width), low + math.ceil((index + 1) * width)], 0, size - 1 + extra)
    return (np.arange(size) >= ends[0]) & (np.arange(size) < ends[1])


def looped(name, x, upstream, ratio, aligned):
    """The result for `ROIS` at half scale, and the input's gradient."""
    result, grad = np.zeros(upstream.shape), np.zeros(x.shape)
    for k, c, i, j in np.ndindex(upstream.shape):
        x1, y1, x2, y2 = ROIS[k, 1:].astype(float) / 2 - 0.5 * aligned
        if name == "roi_align" and not aligned:
            x2, y2 = max(x2, x1 + 1), max(y2, y1 + 1)
        plane = int(ROIS[k, 0]), (c * 3 + i) * 2 + j if name.startswith("ps") else c
        axes = (y1, y2, i, 3, x.shape[2]), (x1, x2, j, 2, x.shape[3])
        if name.endswith("align"):
            weights = np.outer(*(sample_weights(*axis, ratio) for axis in axes))
        else:
            inside = np.outer(*(whole_pixels(*axis, name == "roi_pool") for axis in axes))
            if name == "roi_pool":
                inside &= x[plane] == x[plane][inside].max(initial=-np.inf)
            weights = inside / max(inside.sum(), 1)
        result[k, c, i, j] = (weights * x[plane]).sum()
        grad[plane] += weights * upstream[k, c, i, j]
    return result, grad


@pytest.mark.parametrize(
    ("name", "options"),
    [("roi_align", (2, False)), ("roi_align", (2, True)), ("roi_align", (-1, False)), ("roi_align", (0, True)),
     ("ps_roi_align", (-1,)), ("roi_pool", ()), ("ps_roi_pool", ())],
)  # fmt: skip
def test_regions(device, name, options, monkeypatch):
    if device == "cpu":
        monkeypatch.setattr(bins, "_MOST_GATHERED", 500)
    values, upstream = floats(2, 12, 9, 11), floats(len(ROIS), 2 if name.startswith("ps") else 12, 3, 2, seed=1)
    x = gradpy.tensor(values, requires_grad=True)
    result = NATIVE[name](x, gradpy.tensor(ROIS), 0.5, 3, 2, *options)
    result = result if name == "roi_align" else result[0]
    result.backward(gradpy.tensor(upstream))
    ratio, aligned = (*options, True)[:2] if options else (0, False)
    expected, grad = looped(name, values, upstream, ratio, aligned)
    close(result, expected)
    close(x.grad, grad)
    empty = getattr(ops, name)(x, gradpy.zeros(0, 5), (3, 2))
    assert empty.shape == (0, *upstream.shape[1:]) and empty.requires_grad


def test_region_modules_lists_and_odd_boxes(on_cpu):
    x, rois = gradpy.tensor(floats(2, 4, 9, 11)), gradpy.tensor(ROIS[:3])
    for layer in (ops.RoIAlign(2, 0.5, 2), ops.RoIPool(2, 0.5), ops.PSRoIAlign(2, 0.5, 2), ops.PSRoIPool(2, 0.5)):
        assert layer(x, [rois[:1, 1:], rois[1:, 1:]]).equal(layer(x, rois))
        assert layer(x.half(), rois).dtype is gradpy.float16
    wild = gradpy.tensor([[0, -1e9, -1e9, 1e9, 1e9], [0, 0, 0, math.inf, 4], [1, math.nan, 0, 3, 4]])
    assert ops.roi_align(x, wild, 2)[0].abs().max() < 1e-6 and ops.roi_pool(x, wild, 2).shape == (3, 4, 2, 2)
    values, places = NATIVE["roi_pool"](x, gradpy.tensor([[1.0, 0, 0, 21, 8]]), 1.0, 1, 2)
    assert places[0, :, 0].T.tolist() == [x[1].flatten(1).argmax(1).tolist(), [-1] * 4] and not values[..., 1].any()
    with pytest.raises(IndexError):
        ops.roi_align(x, gradpy.tensor([[2.0, 0, 0, 1, 1]]), 2)
    with pytest.raises(AssertionError, match=r"\(K, 5\)"):
        ops.roi_align(x, rois[:, 1:], 2)
    with pytest.raises(RuntimeError, match="multiple of the 9 bins"):
        ops.ps_roi_pool(x, rois, 3)


def test_deformable_convolution(device):
    arrays = floats(2, 4, 5, 6), floats(6, 2, 3, 2), floats(2, 24, 3, 4) * 2, floats(2, 12, 3, 4), floats(6)
    x, weight, offset, mask, bias = arrays
    expected = np.zeros((2, 6, 3, 4)) + bias[:, None, None]
    for n, c, i, j, a, b in itertools.product(*map(range, (2, 4, 3, 4, 3, 2))):
        tap = (c // 2 * 3 + a) * 2 + b
        point = np.array([2 * i - 1 + a, j + 2 * b]) + offset[n, 2 * tap : 2 * tap + 2, i, j]
        rows, columns = ((1 - abs(np.arange(size) - at)).clip(0) for size, at in zip((5, 6), point))
        outputs = slice(c // 2 * 3, c // 2 * 3 + 3)
        expected[n, outputs, i, j] += weight[outputs, c % 2, a, b] * (rows @ x[n, c] @ columns) * mask[n, tap, i, j]
    close(NATIVE["deform_conv2d"](*map(gradpy.tensor, arrays), 2, 1, 1, 0, 1, 2, 2, 2, True), expected)


def test_deformable_gradients_and_module(on_cpu):
    shapes = (1, 2, 3, 3), (1, 8, 2, 2), (2, 2, 2, 2), (1, 4, 2, 2)
    inputs = [gradpy.tensor(floats(*each), dtype=gradpy.float64, requires_grad=True) for each in shapes]
    assert gradpy.autograd.gradcheck(lambda x, o, w, m: ops.deform_conv2d(x, o, w, mask=m), inputs)
    layer, x = ops.DeformConv2d(2, 4, 3, padding=1), gradpy.randn(1, 2, 4, 4)
    close(layer(x, gradpy.zeros(1, 18, 4, 4)), gradpy.conv2d(x, layer.weight, layer.bias, padding=1).detach())
    with pytest.raises(RuntimeError, match="offset of shape"):
        layer(x, gradpy.zeros(1, 18, 3, 4))


def test_boxes(on_cpu):
    a, b = gradpy.tensor([[0, 0, 4, 2]]), gradpy.tensor([[2, 0, 6, 4], [5, 5, 6, 6]])
    close(ops.box_iou(a, b), [[0.2, 0]])
    close(ops.generalized_box_iou(a, b), [[0.2 - 4 / 24, -27 / 36]])
    close(ops.distance_box_iou(a, b[:1]), [[0.2 - 5 / 52]])
    penalty = (2 / math.pi * (math.atan(2) - math.atan(1))) ** 2
    close(ops.complete_box_iou(a, b[:1]), [[0.2 - 5 / 52 - penalty**2 / (0.8 + penalty)]])
    forms = {"xyxy": [2, 0, 6, 4], "xywh": [2, 0, 4, 4], "cxcywh": [4, 2, 4, 4]}
    for old, new in itertools.product(forms, forms):
        assert ops.box_convert(gradpy.tensor(forms[old]), old, new).tolist() == forms[new]
        assert ops.box_area(gradpy.tensor([forms[old]], dtype=gradpy.uint8) * 20, old).tolist() == [6400]
    assert ops.clip_boxes_to_image(b, (3, 5)).tolist() == [[2, 0, 5, 3], [5, 3, 5, 3]]
    assert ops.remove_small_boxes(b, 2).tolist() == [0]
    masks = gradpy.zeros(2, 5, 6)
    masks[0, 1, 4] = masks[0, 3, 2] = 1
    assert ops.masks_to_boxes(masks).tolist() == [[2, 1, 4, 3], [0, 0, 0, 0]]


def test_rotated_boxes(on_cpu):
    forms = {"cxcywhr": [2, 3, 4, 2, 90], "xywhr": [1, 5, 4, 2, 90], "xyxyxyxy": [1, 5, 1, 1, 3, 1, 3, 5]}
    for old, new in itertools.product(forms, forms):
        assert ops.box_convert(gradpy.tensor(forms[old]), old, new).tolist() == forms[new]
    boxes = np.array([[0, 0, 4, 2, 0], [0, 0, 4, 2, 90], [1, 1, 5, 1, 30], [1, -1, 5, 2, 30], [4, 0, 4, 2, 180.0]])
    x, y = np.mgrid[-7:7:0.01, -7:7:0.01] + 0.005
    covers = []
    for cx, cy, w, h, angle in boxes:
        turned = (x - cx + 1j * (y - cy)) * np.exp(1j * np.radians(angle))
        covers.append((abs(turned.real) < w / 2) & (abs(turned.imag) < h / 2))
    given = gradpy.tensor(boxes).float()
    close(ops.box_iou(given, given, "cxcywhr"), [[(p & q).sum() / (p | q).sum() for q in covers] for p in covers], 1e-3)
