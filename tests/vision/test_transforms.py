import io

import numpy as np
import pytest
from PIL import Image

import gradpy
from gradpy.vision import transforms as T
from gradpy.vision.transforms import functional as F
from gradpy.vision.transforms import v2
from gradpy.vision.utils import make_grid, save_image

PIXELS = np.random.RandomState(0).randint(0, 256, (13, 18, 3)).astype(np.uint8)
PICTURE = Image.fromarray(PIXELS)

# What torchvision 0.28 gives for `to_tensor(PIXELS)`: the shape, and the sum of element i times sin(i).
TORCHVISION = {
    "normalize(x, [0.5, 0.4, 0.3], [0.2, 0.3, 0.4])": ((3, 13, 18), 10.4048),
    "resize(x, 7)": ((3, 7, 9), 0.4275),
    "resize(x, 10, max_size=12, antialias=False)": ((3, 9, 12), 1.4031),
    "resize(x, [20, 9], Mode.BICUBIC)": ((3, 20, 9), 0.6540),
    "resize(x, 7, Mode.NEAREST)": ((3, 7, 9), -1.4075),
    "crop(x, -2, 10, 5, 16)": ((3, 5, 16), 2.1922),
    "center_crop(x, [8, 7])": ((3, 8, 7), -1.9305),
    "center_crop(x, [16, 21])": ((3, 16, 21), -6.3719),
    "five_crop(x, 5)[2]": ((3, 5, 5), -1.7768),
    "hflip(x)": ((3, 13, 18), 3.6473),
    "vflip(x)": ((3, 13, 18), -0.4312),
    "pad(x, [1, 2], 1)": ((3, 17, 20), 0.6814),
    "pad(x, [1, 2, 3, 4], 0, 'edge')": ((3, 19, 22), 4.3323),
    "pad(x, 3, 0, 'reflect')": ((3, 19, 24), 5.5892),
    "pad(x, [1, -2, 3, 4], 0, 'symmetric')": ((3, 15, 22), 4.3462),
    "erase(x, 1, 2, 3, 4, 0)": ((3, 13, 18), 5.7454),
    "rotate(x, -70, expand=True)": ((3, 23, 20), 0.9856),
    "rotate(x, 25, Mode.BILINEAR, center=[3, 4], fill=[1])": ((3, 13, 18), 3.9784),
    "affine(x, 20, [2, -1], 1.2, [10, -5])": ((3, 13, 18), 7.7427),
    "rgb_to_grayscale(x, 3)": ((3, 13, 18), 6.0520),
    "adjust_brightness(x, 1.3)": ((3, 13, 18), 5.7771),
    "adjust_contrast(x, 0.6)": ((3, 13, 18), 3.2637),
    "adjust_saturation(x, 1.7)": ((3, 13, 18), 2.2708),
    "adjust_hue(x, -0.33)": ((3, 13, 18), 7.5070),
    "invert(x)": ((3, 13, 18), -3.4021),
    "gaussian_blur(x, [3, 5])": ((3, 13, 18), 3.2024),
    "make_grid([x] * 5, 3, 1, pad_value=1)": ((3, 29, 58), -12.9216),
    "make_grid([x[:1], x[1:2] / 2], normalize=True, scale_each=True)": ((3, 17, 42), -0.8118),
    "make_grid(x, normalize=True, value_range=(0.2, 0.6))": ((3, 13, 18), 7.0902),
}


def run(call, x):
    return eval(call, {**vars(F), "Mode": T.InterpolationMode, "make_grid": make_grid, "x": x})


def starting(*names):
    return [call for call in TORCHVISION if call.startswith(names)]


@pytest.mark.parametrize(
    ("call", "place"),
    [(call, place) for call in TORCHVISION for place in ("cpu", "meta")]
    + [
        (call, "gpu")
        for call in starting("normalize", "resize(x, 7)", "crop", "pad(x, 3", "rotate(x, 25", "make_grid([x]")
    ],
)
def test_tensors_give_what_torchvision_gives(call, place):
    result, (shape, total) = run(call, F.to_tensor(PIXELS).to(place)), TORCHVISION[call]
    assert (result.shape, result.dtype, result.device.type) == (shape, gradpy.float32, place)
    if place != "meta":
        assert result.numpy().ravel() @ np.sin(np.arange(result.numel())) == pytest.approx(total, abs=2e-4)


@pytest.mark.parametrize(
    "call",
    starting("resize(x, 7)", "crop", "center", "five", "hflip", "vflip", "pad", "affine", "rgb", "adj", "inv", "gau"),
)
def test_pictures_agree_with_tensors(call):
    ours, expected = F.pil_to_tensor(run(call, PICTURE)), run(call, F.pil_to_tensor(PICTURE))
    rounding = 12 if "hue" in call else 2 if call.startswith(("resize", "rgb", "adjust")) else 0  # Pillow's, to bytes
    assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
    assert (ours.int() - expected.int()).abs().max() <= rounding


def test_rotation_is_anticlockwise():
    square = F.crop(PICTURE, 0, 0, 13, 13)
    assert np.array_equal(F.rotate(square, 90), np.rot90(square))
    assert np.array_equal(F.rotate(F.pil_to_tensor(square), 90).permute(1, 2, 0), np.rot90(square))


def test_conversions():
    expected = PIXELS.transpose(2, 0, 1) / np.float32(255)
    for convert in T.ToTensor(), v2.Compose([v2.ToImage(), v2.ToDtype(gradpy.float32, scale=True)]):
        for given in PICTURE, PIXELS:
            result = convert(given)
            assert result.is_cpu and result.is_contiguous() and np.array_equal(result, expected)
    assert T.ToTensor()(PIXELS[::-1, :, 0].astype(float)).tolist() == [PIXELS[::-1, :, 0].tolist()]
    assert T.ToTensor()(Image.new("1", (1, 1), 1)).tolist() == [[[1.0]]]
    assert T.ConvertImageDtype(gradpy.uint8)(T.ToTensor()(PICTURE)).equal(T.PILToTensor()(PICTURE))
    for mode in "L", "RGB", "RGBA", "I":
        assert T.ToPILImage()(T.PILToTensor()(PICTURE.convert(mode)).to("gpu")) == PICTURE.convert(mode)


def test_gradients_pass_through():
    x = gradpy.ones(2, 2, 2, device="cpu", requires_grad=True)
    gradpy.nn.Sequential(T.Normalize([0, 0], [0.5, 0.25]), T.RandomHorizontalFlip(1), T.Resize(4))(x).sum().backward()
    assert x.grad.flatten().tolist() == [8] * 4 + [16] * 4


RANDOM = [
    T.RandomCrop(13, 2), T.RandomCrop([16, 20], pad_if_needed=True), T.RandomResizedCrop(6), T.RandomHorizontalFlip(),
    T.RandomVerticalFlip(), T.RandomRotation(30), T.RandomAffine(9, (0.1, 0.2), (0.8, 1.2), (1, 2, 3, 4)),
    T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomGrayscale(0.5), T.RandomInvert(), T.GaussianBlur(3),
    T.RandomApply([T.Grayscale(3)]), T.RandomOrder([F.hflip, T.Pad([1, 0, 0, 0])]),
    T.Compose([v2.ToImage(), T.RandomErasing(value=(1, 2, 3))]),
]  # fmt: skip


@pytest.mark.parametrize("transform", RANDOM, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("image", [PICTURE, F.to_tensor(PICTURE)], ids=["picture", "tensor"])
def test_random_transforms_follow_the_seed_and_launch_nothing(transform, image, gpu):
    def draws():
        gradpy.manual_seed(0)
        return np.stack([np.asarray(transform(image)) for _ in range(8)])

    before, first = gpu.stream.launches, draws()
    assert np.array_equal(first, draws()) and (first != first[0]).any()
    assert gpu.stream.launches == before


def test_draws_cover_their_ranges():
    corners = {T.RandomCrop.get_params(PICTURE, (12, 16))[:2] for _ in range(60)}
    assert corners == {(top, left) for top in range(2) for left in range(3)}
    large = Image.new("L", (400, 300))
    top, left, rows, columns = np.array(
        [T.RandomResizedCrop.get_params(large, (0.2, 0.3), (1, 2)) for _ in range(60)]
    ).T
    assert (top + rows <= 300).all() and (left + columns <= 400).all()
    assert np.allclose(np.sort(rows * columns / 120_000)[[0, -1]], [0.2, 0.3], atol=0.01)
    assert np.allclose(np.sort(columns / rows)[[0, -1]], [1, 2], atol=0.1)
    assert T.RandomResizedCrop.get_params(large, (2, 3), (0.5, 1)) == (0, 50, 300, 300)
    assert 30 < sum(T.RandomApply([abs], 0.25)(-1) == 1 for _ in range(200)) < 70
    assert T.RandomChoice([abs, T.Lambda(str)], [0, 1])(-1) == "-1"
    noisy = T.RandomErasing(1, (0.25, 0.25), (4, 4), "random")(gradpy.zeros(1, 10, 40, device="cpu").mT)
    assert (noisy.any(2).sum(), noisy.any(1).sum()) == (20, 5)


def test_random_choice_follows_the_seed():
    choose = T.RandomChoice([abs, str, float])

    def kinds(seed):
        gradpy.manual_seed(seed)
        return [type(choose(-1)) for _ in range(40)]

    assert kinds(0) == kinds(0) != kinds(1)
    assert set(kinds(0)) == {int, str, float}


def test_statistics_from_the_gpu_are_read_once():
    normalize = T.Normalize(gradpy.tensor([1.0]), (gradpy.tensor(2.0),))
    assert normalize.mean.is_cpu and normalize.std == (2.0,)
    assert normalize(gradpy.full((1, 1, 1), 5.0, device="cpu")).item() == 2


def test_repr():
    assert repr(T.Compose([T.ToTensor(), T.Resize(3), T.RandomAffine(3, (0.1, 0.1))])) == (
        "Compose(\n    ToTensor()\n    Resize(size=3, interpolation=bilinear, max_size=None, antialias=True)\n"
        "    RandomAffine(degrees=[-3.0, 3.0], translate=(0.1, 0.1))\n)"
    )


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: T.ToTensor()(F.to_tensor(PICTURE)), TypeError, "got Tensor"),
        (lambda: T.Normalize(0, 1)(PICTURE), TypeError, "ToTensor"),
        (lambda: T.Normalize(0, 0)(F.to_tensor(PICTURE)), ValueError, "zero"),
        (lambda: T.Normalize([0] * 3, [1] * 3)(F.to_tensor(PIXELS[..., 0])), RuntimeError, "1 channels"),
        (lambda: T.Resize(3)(PIXELS), TypeError, "ToPILImage"),
        (lambda: T.Resize([1, 2, 3]), ValueError, "size"),
        (lambda: T.Resize(3, "bilinear"), TypeError, "InterpolationMode"),
        (lambda: T.RandomCrop(14)(PICTURE), ValueError, "larger"),
        (lambda: T.Pad([1, 2, 3]), ValueError, "padding"),
        (lambda: T.RandomRotation(-1), ValueError, "degrees"),
        (lambda: T.ColorJitter(hue=0.6), ValueError, "hue"),
        (lambda: T.ToPILImage()(gradpy.zeros(5, 2, 2, device="cpu")), ValueError, "channels"),
        (lambda: make_grid(PIXELS), TypeError, "ndarray"),
    ],
)
def test_mistakes(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_save_image(tmp_path):
    save_image(F.to_tensor(PICTURE).requires_grad_(), tmp_path / "one.png")
    assert np.array_equal(Image.open(tmp_path / "one.png"), PIXELS)
    save_image(gradpy.tensor([-1.0, 0.5, 2], device="cpu").view(3, 1, 1, 1), file := io.BytesIO(), "png", padding=0)
    assert np.asarray(Image.open(file)).tolist() == [[[0] * 3, [128] * 3, [255] * 3]]
