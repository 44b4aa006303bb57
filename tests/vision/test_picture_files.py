"""Pictures of more than 8 bits, and damaged ones."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import gradpy
from gradpy.utils.data import DataLoader
from gradpy.vision.datasets import DatasetFolder, ImageFolder
from gradpy.vision.transforms import InterpolationMode, ToTensor
from gradpy.vision.transforms.v2 import functional as TF
from gradpy.vision.utils import save_image

pytestmark = pytest.mark.filterwarnings("error:A picture")

RAMP = np.arange(256).reshape(16, 16)
DEEP = RAMP * 257


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "class").mkdir()
    return tmp_path / "class"


def read(folder):
    picture = np.asarray(ImageFolder(folder.parent)[0][0])
    assert picture.shape == (16, 16, 3) and (picture == picture[..., :1]).all()
    return picture[..., 0]


def png(values, colour_type):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = b"IHDR" + struct.pack(">2I5B", 16, 16, 16, colour_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"]))


def tiff(data, bits, sample_format=1, photometric=1):
    tags = {256: 16, 257: 16, 258: bits, 262: photometric, 273: 8, 278: 16, 279: len(data), 339: sample_format}
    entries = b"".join(struct.pack("<2H2I", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries + bytes(4)


def encoded(values, format, **options):
    Image.fromarray(values).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


FIXED_RANGE = {
    "grey.png": png(DEEP, 0),
    "grey with alpha.png": png(np.dstack([DEEP] * 2), 4),
    "colour.png": png(np.dstack([DEEP] * 3), 2),
    "colour with alpha.png": png(np.dstack([DEEP] * 4), 6),
    "little.tif": encoded(DEEP.astype("<u2"), "TIFF"),
    "big.tif": encoded(DEEP.astype(">u2"), "TIFF"),
    "zero is white.tif": tiff((65535 - DEEP).astype("<u2").tobytes(), 16, photometric=0),
    "12 bits.tif": tiff(bytes.fromhex("".join(f"{each * 16:03x}" for each in range(256))), 12),
    "16 bits.pgm": b"P5 16 16 65535\n" + DEEP.astype(">u2").tobytes(),
    "10 bits.pgm": b"P5 16 16 1020\n" + (RAMP * 4).astype(">u2").tobytes(),
    "colour.ppm": b"P6 16 16 65535\n" + np.dstack([DEEP] * 3).astype(">u2").tobytes(),
    "floats to 1.tif": encoded((RAMP / 255).astype("f4"), "TIFF"),
    "floats to 255.tif": encoded(RAMP.astype("f4"), "TIFF"),
    "ints to 255.tif": encoded(RAMP.astype("i4"), "TIFF"),
}
OPEN_RANGE = {
    "signed 16": tiff((RAMP * 10 - 1000).astype("<i2").tobytes(), 16, 2),
    "signed 32": encoded(DEEP.astype("i4"), "TIFF"),
    "unsigned 32": tiff((RAMP * 0x01010101).astype("<u4").tobytes(), 32),
    "floats": encoded((RAMP * 7.5 - 3).astype("f4"), "TIFF"),
}


@pytest.mark.parametrize("name", FIXED_RANGE)
def test_a_deep_ramp_stays_a_ramp(folder, name):
    (folder / name).write_bytes(FIXED_RANGE[name])
    np.testing.assert_array_equal(read(folder), RAMP)
    with Image.open(folder / name) as picture:
        np.testing.assert_array_equal(TF.rgb_to_grayscale(picture), RAMP)


@pytest.mark.parametrize("kind", OPEN_RANGE)
def test_a_picture_without_a_fixed_white_is_stretched_with_a_warning(folder, kind):
    (folder / "a.tif").write_bytes(OPEN_RANGE[kind])
    with pytest.warns(UserWarning, match="no fixed white"):
        np.testing.assert_array_equal(read(folder), RAMP)


def test_missing_pixels_do_not_spoil_the_others(folder):
    values, expected = RAMP.astype("f4") * 9, RAMP.copy()
    values[1, :3], expected[1, :3] = (np.nan, np.inf, -np.inf), (0, 255, 0)
    Image.fromarray(values).save(folder / "a.tif")
    with pytest.warns(UserWarning, match="no fixed white"):
        np.testing.assert_array_equal(read(folder), expected)


def test_a_picture_that_comes_out_nearly_black_warns(folder):
    (folder / "a.png").write_bytes(png(RAMP * 16, 0))
    with pytest.warns(UserWarning, match="nearly black"):
        np.testing.assert_array_equal(read(folder), RAMP // 16)


SMOOTH = InterpolationMode.BILINEAR
TRANSFORMS = {
    "resize": lambda img: TF.resize(img, 8),
    "resize to the nearest": lambda img: TF.resize(img, 32, InterpolationMode.NEAREST),
    "crop": lambda img: TF.crop(img, -1, 2, 9, 9),
    "flip": TF.hflip,
    "pad": lambda img: TF.pad(img, 2),
    "reflect": lambda img: TF.pad(img, 2, padding_mode="reflect"),
    "rotate": lambda img: TF.rotate(img, 30),
    "rotate smoothly": lambda img: TF.rotate(img, 30, SMOOTH),
    "affine": lambda img: TF.affine(img, 30, [1, 0], 1.2, [0, 0], SMOOTH),
    "brightness": lambda img: TF.adjust_brightness(img, 1.5),
    "contrast": lambda img: TF.adjust_contrast(img, 0.5),
    "saturation": lambda img: TF.adjust_saturation(img, 0.5),
    "hue": lambda img: TF.adjust_hue(img, 0.2),
    "invert": TF.invert,
    "blur": lambda img: TF.gaussian_blur(img, 3),
    "to_tensor": TF.to_tensor,
    "pil_to_tensor": TF.pil_to_tensor,
    "to_image": TF.to_image,
}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("name", list(TRANSFORMS)[:-3])
def test_a_transform_treats_16_bits_as_it_does_8(name, order):
    deep = TF.pil_to_tensor(TRANSFORMS[name](Image.fromarray((RAMP * 256).astype(f"{order}u2"))))
    assert deep.dtype is gradpy.uint16
    np.testing.assert_allclose(deep.numpy()[0] / 256, TRANSFORMS[name](Image.fromarray(RAMP.astype("u1"))), atol=1.5)


@pytest.mark.parametrize("order", "<>")
def test_a_16_bit_fill(order):
    picture = Image.fromarray(DEEP.astype(f"{order}u2"))
    for filled in TF.pad(picture, 1, 1000), TF.rotate(picture, 45, fill=1000):
        assert np.asarray(filled)[0, 0] == 1000


def test_save_image_scales_integers(tmp_path, device):
    for values, expected in (DEEP.astype("u2"), RAMP), (RAMP.astype("u1"), RAMP), (RAMP % 2, RAMP % 2 * 255):
        save_image(gradpy.tensor(values), tmp_path / "a.png")
        np.testing.assert_array_equal(np.asarray(Image.open(tmp_path / "a.png"))[..., 0], expected)
    with pytest.raises(RuntimeError, match=r"up to 255.*normalize=True"):
        save_image(gradpy.tensor(RAMP), tmp_path / "a.png")


NOISE = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
WHOLE = {suffix: encoded(NOISE, suffix) for suffix in ("png", "jpeg", "bmp", "tiff", "webp", "ppm")}
WHOLE |= {"deep.png": encoded(NOISE[..., 0].astype("u2") * 257, "PNG"), "pgm": FIXED_RANGE["16 bits.pgm"]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", WHOLE)
def test_a_damaged_picture_is_named(folder, suffix):
    whole, path = WHOLE[suffix], folder / f"damaged.{suffix}"
    path.touch()
    dataset = ImageFolder(folder.parent)
    for length in *range(0, 64, 3), len(whole) // 2:
        path.write_bytes(whole[:length])
        with pytest.raises(OSError, match=path.name):
            dataset[0]
    for place in range(0, 128, 2):
        path.write_bytes(whole[:place] + b"\0\x01" + whole[place + 2 :])
        try:
            dataset[0]
        except OSError as error:
            assert path.name in str(error)


@pytest.fixture
def half(folder):
    (path := folder / "half.png").write_bytes(WHOLE["png"][:400])
    return path


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("loader", [None, Image.open, lambda path: Image.open(path).convert("L")])
def test_any_loader_names_the_picture(half, loader, workers):
    dataset = ImageFolder(half.parents[1], lambda img: ToTensor()(img.copy()), **({"loader": loader} if loader else {}))
    with pytest.raises(OSError) as caught:
        list(DataLoader(dataset, num_workers=workers))
    assert str(caught.value).count("half.png") == 1


def test_a_loaders_own_exception_keeps_its_type(half):
    with pytest.raises(KeyError) as caught:
        DatasetFolder(half.parents[1], lambda path: {}["pixels"], [".png"])[0]
    assert "half.png" in caught.value.__notes__[0]


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_names_a_picture_that_is_read_late(half, name):
    with half.open("rb") as file:
        for source in half, file:
            with Image.open(source) as picture, pytest.raises(OSError, match=r"half\.png.*truncated"):
                assert TF.get_image_size(picture) == [16, 16]
                TRANSFORMS[name](picture)
