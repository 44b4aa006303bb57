import io

import numpy as np
import PIL.Image
import pytest

import gradpy
from gradpy.testing import assert_close
from gradpy.vision.transforms import functional as F
from gradpy.vision.utils import make_grid, save_image

pytestmark = pytest.mark.usefixtures("on_cpu")
halves = pytest.mark.parametrize("dtype", [gradpy.float16, gradpy.bfloat16], ids=str)

TRANSFORMS = {
    "resize": lambda x: F.resize(x, [4, 9]),
    "rotate": lambda x: F.rotate(x, 30, F.InterpolationMode.BILINEAR, fill=1),
    "blur": lambda x: F.gaussian_blur(x, 3),
    "pad": lambda x: F.pad(x, 1, padding_mode="reflect"),
    "grey": F.rgb_to_grayscale,
    "brightness": lambda x: F.adjust_brightness(x, 0.7),
    "contrast": lambda x: F.adjust_contrast(x, 0.7),
    "hue": lambda x: F.adjust_hue(x, 0.2),
    "invert": F.invert,
}
OF_FLOATS = {
    "normalize": lambda x: F.normalize(x, [0.485], [0.229]),
    "tracked": lambda x: F.normalize(x.clone().requires_grad_(), [0.485], [0.229]),
    "grid": lambda x: make_grid(x, normalize=True),
}


@halves
@pytest.mark.parametrize("name", TRANSFORMS | OF_FLOATS)
def test_half_images_round_once(dtype, name):
    image, transform = gradpy.rand(3, 6, 7).to(dtype), (TRANSFORMS | OF_FLOATS)[name]
    assert_close(transform(image), transform(image.float()).to(dtype))


@pytest.mark.parametrize("dtype", [gradpy.int16, gradpy.uint16], ids=str)
@pytest.mark.parametrize("name", [name for name in TRANSFORMS if name != "rotate"])  # whose fill is not scaled
def test_deep_images_keep_their_dtype(dtype, name):
    image = gradpy.rand(3, 6, 7)
    result = TRANSFORMS[name](F.convert_image_dtype(image, dtype))
    assert result.dtype is dtype
    assert_close(F.convert_image_dtype(result), TRANSFORMS[name](image), rtol=0, atol=2e-4)


def test_resizing_keeps_negative_values():
    assert F.resize(gradpy.full((1, 2, 2), -1000, dtype=gradpy.int16), [1, 1]).item() == -1000


@pytest.mark.parametrize("old", ["float16", "bfloat16", "float32", "uint8", "int8", "int16", "uint16"])
def test_black_and_white_survive_conversion(device, old):
    white = {"uint8": 255, "int8": 127, "int16": 32767, "uint16": 65535}
    image = gradpy.tensor([0, white.get(old, 1)], dtype=getattr(gradpy, old))
    for new in ["float16", "bfloat16", *white]:
        result, top = F.convert_image_dtype(image, getattr(gradpy, new)), white.get(new, 1)
        widened = old in white and top > white[old]  # which shifts the bits up, as in torchvision
        expected = top + 1 - (top + 1) // (white[old] + 1) if widened else top
        assert (result.dtype.name, result.tolist()) == (new, [0, expected])


@pytest.mark.parametrize("order", "<>")
def test_16_bit_pictures(order):
    values = np.array([[0, 300, 65535]], order + "u2")
    for convert in F.to_tensor, F.pil_to_tensor:
        tensor = convert(PIL.Image.fromarray(values))
        assert (tensor.dtype, tensor.tolist()) == (gradpy.uint16, [values.tolist()])
    for mode in None, "I":
        picture = F.to_pil_image(tensor, mode)
        assert (picture.mode, np.asarray(picture).tolist()) == (mode or "I;16", values.tolist())


@halves
def test_half_images_become_pictures(dtype):
    image, files = gradpy.rand(3, 6, 7).to(dtype), [io.BytesIO(), io.BytesIO()]
    assert F.to_pil_image(image) == F.to_pil_image(image.float())
    assert F.to_pil_image(image[0], "F") == F.to_pil_image(image[0].float(), "F")
    save_image(image, files[0], "png")
    save_image(image.float(), files[1], "png")
    assert files[0].getvalue() == files[1].getvalue()
