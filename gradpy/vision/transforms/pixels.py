"""Conversions between PIL images, arrays and tensors, and between ranges of values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.from_data import from_numpy
from gradpy.vision.images import decoded, is_pil, pillow

Image = Any  # a PIL image, or a tensor of shape (..., channels, height, width)

_MODES = {1: ("L",), 2: ("LA",), 3: ("RGB", "YCbCr", "HSV"), 4: ("RGBA", "CMYK", "RGBX")}  # by number of channels


def is_tensor_image(img: Image) -> bool:
    """True for a tensor, and False for a PIL image, which is made ready for use. Anything else is refused."""
    if _is_tensor(img):
        return True
    decoded(img)
    return False


def _is_tensor(img: Image) -> bool:
    if isinstance(img, Tensor):
        if img.ndim < 2:
            raise TypeError(f"an image tensor has shape (..., height, width), but got {list(img.shape)}")
        return True
    if not is_pil(img):
        raise TypeError(f"expected a PIL image or a Tensor, got {type(img).__name__}: ToPILImage converts an array")
    return False


def get_dimensions(img: Image) -> list[int]:
    """Return [channels, height, width]."""
    if _is_tensor(img):
        return [1, *img.shape][-3:]
    return [len(img.getbands()), img.height, img.width]


def get_image_size(img: Image) -> list[int]:
    """Return [width, height]."""
    return get_dimensions(img)[:0:-1]


def get_image_num_channels(img: Image) -> int:
    """Return the number of channels."""
    return get_dimensions(img)[0]


def channels_first(pic: Any) -> np.ndarray:
    """A copy of a PIL image, or of an array of shape (height, width[, channels]), with the channels first."""
    if not isinstance(pic, np.ndarray) and not is_pil(pic):
        raise TypeError(f"pic should be a PIL image or an ndarray, got {type(pic).__name__}")
    values = np.asarray(decoded(pic))
    if values.ndim not in (2, 3):
        raise ValueError(f"pic should have 2 or 3 dimensions, got shape {list(values.shape)}")
    native = values.dtype if values.dtype.isnative else values.dtype.newbyteorder()  # a TIFF may be big-endian
    return (values[None] if values.ndim == 2 else values.transpose(2, 0, 1)).astype(native, "C")


def to_tensor(pic: Any) -> Tensor:
    """Return a PIL image or an array as a cpu tensor of shape (channels, height, width). Bytes become 0.0 to 1.0."""
    values, usual = channels_first(pic), dtypes.default()
    if values.dtype == np.uint8:
        values = dtypes.converted(values / dtypes.accumulator(usual)._numpy.type(255), usual)
    elif values.dtype == np.bool_ and is_pil(pic):
        values = dtypes.converted(values, usual)
    return from_numpy(values)


def pil_to_tensor(pic: Any) -> Tensor:
    """Return a PIL image as a cpu tensor of shape (channels, height, width), with its values unchanged."""
    if not is_pil(pic):
        raise TypeError(f"pic should be a PIL image, got {type(pic).__name__}")
    return from_numpy(channels_first(pic) != 0 if pic.mode == "1" else channels_first(pic))


def to_pil_image(pic: Tensor | np.ndarray, mode: str | None = None) -> Any:
    """Return a tensor (channels first) or an array (channels last) as a PIL image. Floats run from 0 to 1."""
    if not isinstance(pic, (Tensor, np.ndarray)):
        raise TypeError(f"pic should be a Tensor or an ndarray, got {type(pic).__name__}")
    if pic.ndim not in (2, 3):
        raise ValueError(f"pic should have 2 or 3 dimensions, got shape {list(pic.shape)}")
    if isinstance(pic, Tensor):
        pic = (pic.permute(1, 2, 0) if pic.ndim == 3 else pic).numpy(force=True)
    values = np.atleast_3d(pic)
    height, width, channels = values.shape
    if channels not in _MODES:
        raise ValueError(f"pic should have 1 to 4 channels, got {channels}")
    deep = dict.fromkeys(("int16", "uint16"), ("I;16",)) if mode != "I" else {}
    if values.dtype.name in dtypes.ALL and values.dtype.name not in ("bool", "uint8", *deep):
        values = dtypes.converted(values, dtypes.named(values.dtype.name)._compute)
    if values.dtype.kind == "f" and mode != "F":
        values = (values * 255).astype(np.uint8)
    single = {**deep, "int32": ("I",), "float32": ("F",)} if channels == 1 else {}
    modes = {"uint8": _MODES[channels], **single}.get(values.dtype.name)
    if modes is None:
        raise TypeError(f"a PIL image of {channels} channels cannot hold {values.dtype}")
    if mode not in (None, *modes):
        raise ValueError(f"{channels} channels of {values.dtype} need one of the modes {list(modes)}, got {mode!r}")
    return pillow().frombytes(mode or modes[0], (width, height), values.tobytes())


def brightest(dtype: dtypes.dtype) -> int:
    """The value of white."""
    return 1 if dtype.is_floating_point or dtype is dtypes.bool_ else dtypes.iinfo(dtype).max


def convert_image_dtype(image: Tensor, dtype: dtypes.dtype = dtypes.float32) -> Tensor:
    """Convert to `dtype` and to its range: 0 to 1 for floats, and 0 to the largest value for integers."""
    if not isinstance(image, Tensor):
        raise TypeError(f"image should be a Tensor, got {type(image).__name__}")
    old, new = brightest(image.dtype), brightest(dtype)
    if old == new:
        return image.to(dtype)
    if dtype.is_floating_point:
        return (image.to(dtypes.accumulator(dtype)) / old).to(dtype)
    if image.is_floating_point():
        image = floating(image)
        if new * (eps := dtypes.finfo(image.dtype).eps) > 1:
            raise RuntimeError(f"The cast from {image.dtype} to {dtype} cannot be performed safely.")
        return (image * min(new + 0.999, (new + 1) * (1 - eps / 2))).to(dtype)  # white must not round up and wrap
    return (image // ((old + 1) // (new + 1)) if old > new else image.to(dtype) * ((new + 1) // (old + 1))).to(dtype)


def normalize(tensor: Tensor, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Tensor:
    """Subtract each channel's `mean`, and divide by its `std`."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        found = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
        raise TypeError(f"normalize needs a float Tensor, got {found}: put ToTensor before it")
    if tensor.ndim < 3:
        raise ValueError(f"normalize needs shape (..., channels, height, width), got {list(tensor.shape)}")
    shift, scale = _by_channel(mean, tensor), _by_channel(std, tensor)
    if not scale.all():
        raise ValueError(f"std must not be zero, got {std}")
    if inplace:
        return tensor.sub_(from_numpy(shift)).div_(from_numpy(scale))
    if tensor.is_cpu and not tensor.requires_grad:  # this runs for every sample, and NumPy's calls are the cheaper
        return from_numpy(dtypes.converted((tensor.numpy() - shift) / scale, tensor.dtype))
    return ((floating(tensor) - from_numpy(shift)) / from_numpy(scale)).to(tensor.dtype)


def _by_channel(given: Any, image: Tensor) -> np.ndarray:
    values = np.array(given, dtypes.accumulator(image.dtype)._numpy)
    if values.ndim == 1 and len(values) not in (1, channels := image.shape[-3]):
        raise RuntimeError(f"normalize got {len(values)} values of mean or std for an image of {channels} channels")
    return values.reshape(-1, 1, 1) if values.ndim == 1 else values


def restored(values: Tensor, dtype: dtypes.dtype) -> Tensor:
    """Values that were computed in floats, in the image's own dtype."""
    if not dtype.is_floating_point:
        values = values.round().clamp(dtypes.iinfo(dtype).min if dtype.is_signed else 0, brightest(dtype))
    return values.to(dtype)


def floating(image: Tensor) -> Tensor:
    """The image in floats of at least 32 bits, so that a transform rounds only once."""
    return image.to(dtypes.promote_types(image.dtype, dtypes.float32))
