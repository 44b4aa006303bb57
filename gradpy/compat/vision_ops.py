"""What torchvision's Python code calls in its native library, with the arguments in that library's order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.creation import arange
from gradpy.vision import io, ops
from gradpy.vision.io import ImageReadMode
from gradpy.vision.ops import regions, rotated


def _roi_align(input: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int, aligned: bool) -> Tensor:
    return ops.roi_align(input, rois, (height, width), scale, ratio, aligned)


def _roi_pool(input: Tensor, rois: Tensor, scale: float, height: int, width: int) -> tuple[Tensor, Tensor]:
    return regions.roi_pool_with_indices(input, rois, (height, width), scale)


def _ps_roi_align(input: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int) -> tuple[Tensor, ...]:
    return _with_channels(ops.ps_roi_align(input, rois, (height, width), scale, ratio))


def _ps_roi_pool(input: Tensor, rois: Tensor, scale: float, height: int, width: int) -> tuple[Tensor, ...]:
    return _with_channels(ops.ps_roi_pool(input, rois, (height, width), scale))


def _with_channels(result: Tensor) -> tuple[Tensor, Tensor]:
    """Adds the input channel that each element read."""
    channels = arange(result.shape[1:].numel(), dtype=dtypes.int32, device=result.device)
    return result, channels.view(result.shape[1:]).expand_as(result)


def _deform_conv2d(input: Tensor, weight: Tensor, offset: Tensor, mask: Tensor, bias: Tensor, *options: int) -> Tensor:
    stride_h, stride_w, pad_h, pad_w, dilation_h, dilation_w, _, _, use_mask = options  # the shapes give the groups
    geometry = (stride_h, stride_w), (pad_h, pad_w), (dilation_h, dilation_w)
    return ops.deform_conv2d(input, offset, weight, bias, *geometry, mask if use_mask else None)


NAMESPACES: dict[str, dict[str, Callable[..., Any]]] = {
    "torchvision": {
        "_cuda_version": lambda: -1,  # built without CUDA
        "box_iou_rotated": rotated.iou,
        "deform_conv2d": _deform_conv2d,
        "nms": ops.nms,
        "ps_roi_align": _ps_roi_align,
        "ps_roi_pool": _ps_roi_pool,
        "roi_align": _roi_align,
        "roi_pool": _roi_pool,
    },
    "image": {
        "decode_gif": io.decode_gif,
        "decode_image": lambda data, mode, upright=False: io.decode_image(data, ImageReadMode(mode), upright),
        "decode_jpeg": lambda data, mode, upright=False: io.decode_jpeg(data, ImageReadMode(mode), "cpu", upright),
        "decode_jpegs_cuda": lambda files, mode, device: io.decode_jpeg(files, ImageReadMode(mode), device),
        "decode_png": lambda data, mode, upright=False: io.decode_png(data, ImageReadMode(mode), upright),
        "decode_webp": lambda data, mode: io.decode_webp(data, ImageReadMode(mode)),
        "encode_jpeg": io.encode_jpeg,
        "encode_jpegs_cuda": io.encode_jpeg,
        "encode_png": io.encode_png,
        "read_file": io.read_file,
        "write_file": io.write_file,
    },
}
