"""`gradpy.vision.io` and `FakeData`."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import gradpy
from gradpy.compat.vision_ops import NAMESPACES
from gradpy.vision import io as pictures
from gradpy.vision.datasets import FakeData

NATIVE = NAMESPACES["image"]
PICTURE = Image.fromarray(np.random.default_rng(0).integers(256, size=(6, 9, 4), dtype=np.uint8))
MODES = {"GRAY": "L", "GRAY_ALPHA": "LA", "RGB": "RGB", "rgba": "RGBA"}


def as_tensor(data):
    return gradpy.tensor(list(data), dtype=gradpy.uint8, device="cpu")


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return as_tensor(file.getvalue())


def opened(data):
    return Image.open(io.BytesIO(data.numpy().tobytes()))


def same(picture, image):
    return picture.is_cpu and np.array_equal(picture.permute(1, 2, 0).numpy(), np.atleast_3d(image))


@pytest.mark.parametrize("stored", ["L", "LA", "RGB", "RGBA", "P"])
def test_png(stored):
    data = saved(PICTURE.convert(stored), "PNG")
    assert same(NATIVE["decode_png"](data, 0, False), opened(data))
    for name, mode in MODES.items():
        assert same(pictures.decode_image(data, name), opened(data).convert("RGBA").convert(mode))


def test_one_bit_png():
    assert same(pictures.decode_png(saved(PICTURE.convert("1"), "PNG")), PICTURE.convert("1").convert("L"))


@pytest.mark.parametrize(("channels", "colour_type"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_sixteen_bit_png(channels, colour_type):
    values = np.random.default_rng(0).integers(65536, size=(3, 5, channels), dtype=np.uint16)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    chunks = b"IHDR" + struct.pack(">IIBBBBB", 5, 3, 16, colour_type, 0, 0, 0), b"IDAT" + rows, b"IEND"
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    data = as_tensor(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    assert pictures.decode_png(data).dtype is gradpy.uint16 and same(pictures.decode_png(data), values)
    colour = values[..., [0, 1, 2] if channels > 2 else [0, 0, 0]]
    alpha = np.full((3, 5), 65535) if channels % 2 else values[..., -1]
    assert same(pictures.decode_png(data, "RGBA"), np.dstack([colour, alpha]))
    assert same(pictures.decode_png(data, "GRAY"), np.rint(colour @ [0.299, 0.587, 0.114]))


def test_jpeg_gif_and_webp():
    for stored in ("L", "RGB", "CMYK"):
        data = saved(PICTURE.convert(stored), "JPEG")
        assert same(NATIVE["decode_jpeg"](data, 3, False), opened(data).convert("RGB"))
        assert len(pictures.decode_jpeg(data)) == len(stored) and len(pictures.decode_jpeg(data, "GRAY")) == 1
    assert NATIVE["decode_jpegs_cuda"]([data], 3, gradpy.device("cuda"))[0].is_cuda
    assert same(NATIVE["decode_webp"](saved(PICTURE, "WEBP", lossless=True, exact=True), 0), PICTURE)
    frames = [PICTURE.convert("RGB").rotate(angle) for angle in (0, 180)]
    assert same(pictures.decode_gif(saved(frames[0], "GIF")), frames[0])
    film = NATIVE["decode_image"](saved(frames[0], "GIF", save_all=True, append_images=frames[1:]), 0, False)
    assert len(film) == 2 and all(map(same, film, frames))


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_exif_orientation(format):
    for orientation in range(10):
        exif = Image.Exif()
        exif[0x0112] = orientation
        data = saved(PICTURE.convert("RGB"), format, exif=exif)
        assert same(pictures.decode_image(data, apply_exif_orientation=True), ImageOps.exif_transpose(opened(data)))
        assert same(pictures.decode_image(data), opened(data))


def test_writing(tmp_path):
    image = PICTURE.convert("RGB")
    picture = gradpy.tensor(np.array(image)).permute(2, 0, 1)
    pictures.write_png(picture, tmp_path / "a é.png")
    assert same(pictures.read_image(tmp_path / "a é.png"), image)
    pictures.write_jpeg(picture, tmp_path / "a.jpg", 90)
    assert pictures.read_file(tmp_path / "a.jpg").equal(saved(image, "JPEG", quality=90))
    with pytest.raises(RuntimeError, match="must be uint8"):
        pictures.encode_png(picture.cpu().float())
    with pytest.raises(ValueError, match="quality"):
        pictures.encode_jpeg(picture, 0)


def test_bad_bytes(tmp_path):
    png, jpeg = saved(PICTURE, "PNG"), saved(PICTURE.convert("RGB"), "JPEG")
    for data in (png[:100], jpeg[:-40], png[:0], png[1:], png.float(), png[None], saved(PICTURE, "BMP")):
        with pytest.raises(RuntimeError):
            pictures.decode_image(data)
    with pytest.raises(RuntimeError, match="is not JPEG"):
        pictures.decode_jpeg(png)
    pictures.write_file(tmp_path / "cut.png", png[:100])
    for name in ("cut.png", "absent.png"):
        with pytest.raises(RuntimeError, match=name):
            pictures.read_image(tmp_path / name)


def test_fake_data():
    state, samples = gradpy.get_rng_state(), list(FakeData(20, (3, 4, 5), 3))
    assert {(image.mode, image.size) for image, _ in samples} == {("RGB", (5, 4))}
    assert {label for _, label in samples} == {0, 1, 2} and gradpy.get_rng_state().equal(state)
    image, label = FakeData(5, (3, 4, 5), 3, np.array, lambda label: label + 10, random_offset=2)[1]
    assert np.array_equal(image, samples[3][0]) and label == samples[3][1] + 10 and type(label) is int
