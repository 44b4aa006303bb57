"""Builds the `Summary` messages that `SummaryWriter` writes. Loggers such as Lightning's also call these."""

from __future__ import annotations

import io
import json
import numbers
import warnings
import wave
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.hparams import api_pb2, plugin_data_pb2
from tensorboard.plugins.hparams import metadata as hparams_metadata
from tensorboard.plugins.mesh import metadata as mesh_metadata
from tensorboard.plugins.mesh.plugin_data_pb2 import MeshPluginData
from tensorboard.plugins.pr_curve.plugin_data_pb2 import PrCurvePluginData

from gradpy._tensor import Tensor
from gradpy.utils.tensorboard.arrays import as_array, as_picture, as_pixels, encoded

__all__ = [
    "audio", "custom_scalars", "histogram", "histogram_raw", "hparams", "image", "image_boxes", "mesh", "pr_curve",
    "pr_curve_raw", "scalar", "tensor_proto", "text", "video",
]  # fmt: skip

_MOST_THRESHOLDS = 127  # of a precision-recall curve, as in PyTorch
_TYPES = {"float32": "float", "float64": "double", "object": "string"}  # those that TensorBoard names otherwise
_IN_INT_VAL = ("int8", "uint8", "int16", "uint16", "int32")


def _summary(tag: str, plugin: str | None = None, content: Any = None, **value: Any) -> Any:
    if plugin:
        data = None if content is None else content.SerializeToString()
        value["metadata"] = {"plugin_data": {"plugin_name": plugin, "content": data}}
    return Summary(value=[{"tag": tag, **value}])


def _tensor(array: np.ndarray, with_shape: bool = True) -> dict[str, Any]:
    name = _TYPES.get(array.dtype.name, array.dtype.name)
    fields = {
        "dtype": f"DT_{name.upper()}",
        "int_val" if name in _IN_INT_VAL else f"{name}_val": array.ravel().tolist(),
    }
    return fields | ({"tensor_shape": {"dim": [{"size": each} for each in array.shape]}} if with_shape else {})


def scalar(
    name: str, tensor: Any, collections: Any = None, new_style: bool = False, double_precision: bool = False
) -> Any:
    """One number. Only the `new_style` can have `double_precision`."""
    array = as_array(tensor)
    if array.size != 1:
        raise AssertionError(f"a scalar should have one element, but {name!r} has shape {list(array.shape)}")
    if not new_style:
        return _summary(name, simple_value=float(array.item()))
    return _summary(name, "scalars", tensor=_tensor(array.astype("f8" if double_precision else "f4"), with_shape=False))


def tensor_proto(tag: str, tensor: Any) -> Any:
    """A whole tensor. Floats of under 32 bits are widened."""
    if tensor.nbytes >= 1 << 31:
        raise ValueError(f"{tag!r} is larger than the 2 GiB that a protocol buffer can hold")
    return _summary(tag, "tensor", tensor=_tensor(as_array(tensor)))


def text(tag: str, text: str) -> Any:
    """Markdown."""
    return _summary(f"{tag}/text_summary", "text", tensor=_tensor(np.array([text.encode()], object)))


def histogram(name: str, values: Any, bins: Any, max_bins: int | None = None) -> Any:
    """A histogram with `bins` as for NumPy, merged to about `max_bins`."""
    data = as_array(values).astype(np.float64).ravel()
    counts, edges = np.histogram(data, bins)
    if not counts.any():
        raise ValueError(f"The histogram {name!r} is empty: none of its {data.size} values is a number within the bins")
    if max_bins is not None and len(counts) > max_bins:
        starts = np.arange(0, len(counts), len(counts) // max_bins)
        counts, edges = np.add.reduceat(counts, starts), np.append(edges[starts], edges[-1])
    # A bucket has only its right edge, so an empty one in front gives the left.
    first, last = np.flatnonzero(counts)[[0, -1]]
    buckets = edges[first : last + 2], [0, *counts[first : last + 1]]
    return histogram_raw(name, data.min(), data.max(), data.size, data.sum(), data @ data, *buckets)


def histogram_raw(
    name: str, min: Any, max: Any, num: Any, sum: Any, sum_squares: Any, bucket_limits: Any, bucket_counts: Any
) -> Any:
    """A histogram that is already counted. `bucket_limits` are the right edges."""
    if len(bucket_limits) != len(bucket_counts):
        raise ValueError(f"got {len(bucket_limits)} bucket_limits but {len(bucket_counts)} bucket_counts")
    totals = dict(zip(("min", "max", "num", "sum", "sum_squares"), map(float, (min, max, num, sum, sum_squares))))
    buckets = {"bucket_limit": as_array(bucket_limits).tolist(), "bucket": as_array(bucket_counts).tolist()}
    return _summary(name, histo=totals | buckets)


def image(tag: str, tensor: Any, rescale: float = 1, dataformats: str = "NCHW") -> Any:
    """A picture, or a batch as a grid. White is 255 in uint8, and otherwise 1."""
    return image_boxes(tag, tensor, np.empty((0, 4)), rescale, dataformats)


def image_boxes(
    tag: str,
    tensor_image: Any,
    tensor_boxes: Any,
    rescale: float = 1,
    dataformats: str = "CHW",
    labels: Sequence[str] | None = None,
) -> Any:
    """A picture with red boxes, each (x1, y1, x2, y2)."""
    pixels, boxes = as_picture(tensor_image, dataformats), as_array(tensor_boxes).tolist()
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    for index, (x1, y1, x2, y2, *_) in enumerate(boxes):
        pen.line([(x1, y1), (x1, y2), (x2, y2), (x2, y1), (x1, y1)], "red", width=2)
        if labels is not None and (label := str(labels[index])):
            pen.rectangle(pen.textbbox((x1, y2), label, anchor="ld"), "red")
            pen.text((x1, y2), label, "black", anchor="ld")
    picture = picture.resize((int(picture.width * rescale), int(picture.height * rescale)), Image.Resampling.LANCZOS)
    return _image(tag, pixels.shape, encoded(picture))


def _image(tag: str, shape: Sequence[int], file: bytes) -> Any:
    return _summary(tag, image=dict(zip(("height", "width", "colorspace"), shape), encoded_image_string=file))


def video(tag: str, tensor: Any, fps: float = 4) -> Any:
    """Clips of shape (N, time, C, H, W), side by side in a GIF."""
    clips = as_pixels(tensor)
    if clips.ndim != 5 or not clips.size or fps <= 0:
        raise ValueError(f"expected videos of shape (N, T, C, H, W) and fps above 0, got {list(clips.shape)} and {fps}")
    frames = [as_picture(each, "NCHW", int(np.ceil(len(clips) ** 0.5))) for each in clips.swapaxes(0, 1)]
    first, *rest = map(Image.fromarray, frames)
    return _image(
        tag, frames[0].shape, encoded(first, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0)
    )


def audio(tag: str, tensor: Any, sample_rate: int = 44100) -> Any:
    """One channel of sound, from -1 to 1."""
    samples = as_array(tensor).squeeze()
    if samples.ndim != 1:
        raise AssertionError(f"a sound should have one channel, but {tag!r} has shape {list(samples.shape)}")
    if (abs(samples) > 1).any():
        warnings.warn(f"The sound {tag!r} is clipped to the range from -1 to 1.", stacklevel=3)
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, sample_rate, len(samples), "NONE", ""))
        sound.writeframes((samples.clip(-1, 1) * 32767.0).astype(np.int16).tobytes())
    format = {"sample_rate": sample_rate, "num_channels": 1, "content_type": "audio/wav"}
    return _summary(tag, audio=format | {"length_frames": len(samples), "encoded_audio_string": file.getvalue()})


def pr_curve(tag: str, labels: Any, predictions: Any, num_thresholds: int = 127, weights: Any = None) -> Any:
    """Precision against recall, for labels of 0 or 1 and predicted probabilities."""
    count, truth = min(num_thresholds, _MOST_THRESHOLDS), as_array(labels).astype(np.float64)
    levels, weights = np.floor(as_array(predictions) * (count - 1)), as_array(1 if weights is None else weights)
    tp, fp = (
        np.histogram(levels, count, (0, count - 1), weights=share * weights)[0][::-1].cumsum()[::-1]
        for share in (truth, 1 - truth)
    )
    tn, fn = fp[0] - fp, tp[0] - tp
    return pr_curve_raw(tag, tp, fp, tn, fn, tp / np.maximum(tp + fp, 1e-7), tp / np.maximum(tp + fn, 1e-7), count)


def pr_curve_raw(
    tag: str,
    tp: Any,
    fp: Any,
    tn: Any,
    fn: Any,
    precision: Any,
    recall: Any,
    num_thresholds: int = 127,
    weights: Any = None,
) -> Any:
    """A curve from counts at each threshold, which already include any `weights`."""
    table = np.array([as_array(each) for each in (tp, fp, tn, fn, precision, recall)], np.float32)
    content = PrCurvePluginData(num_thresholds=min(num_thresholds, _MOST_THRESHOLDS))
    return _summary(tag, "pr_curves", content, tensor=_tensor(table))


def custom_scalars(layout: Mapping[str, Mapping[str, Sequence[Any]]]) -> Any:
    """Charts of several scalars: `{category: {title: ["Multiline" or "Margin", tags]}}`."""
    categories = [
        {"title": category, "chart": [_chart(title, *chart) for title, chart in charts.items()]}
        for category, charts in layout.items()
    ]
    data = np.array(layout_pb2.Layout(category=categories).SerializeToString(), object)
    return _summary("custom_scalars__config__", "custom_scalars", tensor=_tensor(data))


def _chart(title: str, kind: str, tags: Sequence[str]) -> dict[str, Any]:
    if kind != "Margin":
        return {"title": title, "multiline": {"tag": tags}}
    if len(tags) != 3:
        raise AssertionError(f"a margin chart needs the tags of a value, a lower and an upper bound, got {tags}")
    return {"title": title, "margin": {"series": [dict(zip(("value", "lower", "upper"), tags))]}}


def mesh(
    tag: str,
    vertices: Any,
    colors: Any,
    faces: Any,
    config_dict: dict[str, Any] | None,
    display_name: str | None = None,
    description: str | None = None,
) -> Any:
    """Point clouds or meshes. Each part has shape (N, count, 3)."""
    given = {MeshPluginData.VERTEX: vertices, MeshPluginData.FACE: faces, MeshPluginData.COLOR: colors}
    parts = {kind: as_array(each).astype(np.float32) for kind, each in given.items() if each is not None}
    present, config = mesh_metadata.get_components_bitmask(list(parts)), json.dumps(config_dict or {}, sort_keys=True)
    result = Summary()
    for kind, part in parts.items():
        about = mesh_metadata.create_summary_metadata(tag, display_name, kind, present, part.shape, description, config)
        result.value.add(tag=mesh_metadata.get_instance_name(tag, kind), tensor=_tensor(part), metadata=about)
    return result


def hparams(
    hparam_dict: dict[str, Any] | None = None,
    metric_dict: dict[str, Any] | None = None,
    hparam_domain_discrete: dict[str, list[Any]] | None = None,
) -> tuple[Any, Any, Any]:
    """The summaries of an experiment, of a run's start and of its end. Bools count as numbers, and None is left out."""
    domains = hparam_domain_discrete or {}
    if not (isinstance(hparam_dict, dict) and isinstance(metric_dict, dict) and isinstance(domains, dict)):
        raise TypeError("hparam_dict, metric_dict and hparam_domain_discrete should be dictionaries")
    for name, choices in domains.items():
        kind = type(hparam_dict.get(name))
        if name not in hparam_dict or not isinstance(choices, list) or not all(isinstance(x, kind) for x in choices):
            raise TypeError(f"hparam_domain_discrete[{name!r}] should be a list of the type of hparam_dict[{name!r}]")
    experiment = api_pb2.Experiment(metric_infos=[{"name": {"tag": name}} for name in metric_dict])
    start = plugin_data_pb2.SessionStartInfo()
    for name, value in hparam_dict.items():
        if value is not None:
            is_text = isinstance(value, str)
            setattr(start.hparams[name], "string_value" if is_text else "number_value", _setting(name, value))
            about = experiment.hparam_infos.add(name=name, type="DATA_TYPE_STRING" if is_text else "DATA_TYPE_FLOAT64")
            if name in domains:
                about.domain_discrete.extend(_setting(name, each) for each in domains[name])
    return (
        _hparams(hparams_metadata.EXPERIMENT_TAG, experiment=experiment),
        _hparams(hparams_metadata.SESSION_START_INFO_TAG, session_start_info=start),
        _hparams(hparams_metadata.SESSION_END_INFO_TAG, session_end_info={"status": "STATUS_SUCCESS"}),
    )


def _setting(name: str, value: Any) -> str | float:
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Real | np.bool_) or (isinstance(value, Tensor) and value.numel()):
        return float(as_array(value).flat[0] if isinstance(value, Tensor) else value)
    raise ValueError(f"{name!r} should be an int, float, str, bool or Tensor, got {type(value).__name__}")


def _hparams(tag: str, **content: Any) -> Any:
    data = plugin_data_pb2.HParamsPluginData(version=hparams_metadata.PLUGIN_DATA_VERSION, **content)
    return _summary(tag, hparams_metadata.PLUGIN_NAME, data)
