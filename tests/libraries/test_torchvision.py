import numpy as np
import pytest
import torch
import torchvision
from inputs import DEVICE, filled, gradient_norm, integers, normal, probe, uniform
from PIL import Image
from torchvision import models, ops, tv_tensors
from torchvision.transforms import v2

# PyPI's torchvision cannot load its native ops beside PyTorch's CPU build, so those have no recorded answers.
native = pytest.mark.skipif(DEVICE == "cpu", reason="needs the native ops")


@pytest.mark.parametrize(
    "name",
    [
        "resnet18",
        "resnext50_32x4d",
        "densenet121",
        "squeezenet1_1",
        "shufflenet_v2_x0_5",
        "mobilenet_v2",
        "mobilenet_v3_small",
        "efficientnet_b0",
        "mnasnet0_5",
        "regnet_y_400mf",
        "convnext_tiny",
        "swin_v2_t",
    ],
)
def test_classifier(expect, name):
    model = filled(models.get_model(name, num_classes=3)).eval()
    output = model(normal(1, 3, 64, 64))
    expect(output, gradient_norm(model, probe(output)))


def test_other_models(expect):
    vit = filled(models.VisionTransformer(32, 8, 2, 2, 16, 32, num_classes=3)).eval()
    masks = filled(models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=2)).eval()
    expect(vit(normal(2, 3, 32, 32)), masks(normal(1, 3, 64, 64))["out"])


@native
@pytest.mark.parametrize(
    "name", ["fasterrcnn_mobilenet_v3_large_320_fpn", "maskrcnn_resnet50_fpn", "fcos_resnet50_fpn"]
)
def test_detector_trains_and_finds(name):
    few = (
        {"rpn_post_nms_top_n_train": 20, "rpn_post_nms_top_n_test": 10, "rpn_score_thresh": 0.0}
        if "rcnn" in name
        else {}
    )
    model = models.get_model(name, weights_backbone=None, num_classes=3, min_size=64, max_size=64, **few).to(DEVICE)
    boxes = torch.tensor([[5.0, 5, 40, 50], [20, 10, 60, 30]], device=DEVICE)
    target = {"boxes": boxes, "labels": integers(1, 3, 2), "masks": integers(0, 2, 2, 64, 64).byte()}
    pictures = list(uniform(2, 3, 64, 64))
    assert 0 < gradient_norm(model, sum(model(pictures, [target] * 2).values())) < float("inf")
    with torch.no_grad():
        found = model.eval()(pictures[:1])[0]
    assert found["boxes"].shape == (len(found["scores"]), 4) and (found["scores"].diff() <= 0).all()


@native
def test_native_ops():
    boxes = torch.tensor([[0.0, 0, 4, 4], [0, 0, 4, 3], [5, 5, 7, 7]], device=DEVICE)
    assert ops.nms(boxes, torch.tensor([0.5, 0.9, 0.1], device=DEVICE), 0.5).tolist() == [1, 2]
    ramp = torch.arange(8.0, device=DEVICE).expand(1, 1, 8, 8).clone().requires_grad_()
    with torch.autocast(DEVICE):
        pooled = ops.roi_align(ramp, [boxes[:1]], 2)
    pooled.sum().backward()
    assert pooled.flatten().tolist() == [1, 3, 1, 3] and ramp.grad.sum().item() == pytest.approx(4)


@native
def test_pictures_decode():
    pixels = integers(0, 256, 3, 9, 7, device="cpu").byte()
    torchvision.io.write_png(pixels, "a.png")
    assert torch.equal(torchvision.io.decode_image("a.png"), pixels)
    assert torchvision.io.decode_jpeg(torchvision.io.encode_jpeg(pixels), "GRAY").shape == (1, 9, 7)


def sample():
    boxes = tv_tensors.BoundingBoxes(
        [[2, 3, 12, 14], [8, 1, 19, 9]], format="XYXY", canvas_size=(16, 20), device=DEVICE
    )
    image, mask = tv_tensors.Image(uniform(3, 16, 20)), tv_tensors.Mask(integers(0, 2, 2, 16, 20).byte())
    return {
        "image": image,
        "boxes": tv_tensors.wrap(boxes.float(), like=boxes),
        "masks": mask,
        "labels": integers(0, 3, 2),
    }


FIXED = {
    "resize": v2.Resize(11, antialias=True),
    "bicubic": v2.Resize((24, 9), v2.InterpolationMode.BICUBIC),
    "crop": v2.CenterCrop((10, 24)),
    "flip": v2.RandomHorizontalFlip(1),
    "pad": v2.Pad([1, 2]),
    "rotate": v2.RandomRotation((25, 25), v2.InterpolationMode.BILINEAR, expand=True),
    "affine": v2.RandomAffine((10, 10), scale=(0.8, 0.8), shear=(7, 7)),
    "blur": v2.GaussianBlur(3, 1.0),
    "hue": v2.ColorJitter(hue=(0.2, 0.2)),
    "contrast": v2.Compose([v2.ColorJitter(contrast=(1.4, 1.4)), v2.RandomAutocontrast(1), v2.Grayscale(3)]),
    "levels": v2.Compose([v2.ToDtype(torch.uint8, True), v2.RandomEqualize(1), v2.RandomPosterize(3, 1)]),
    "sharpen": v2.Compose([v2.RandomAdjustSharpness(2, 1), v2.Normalize([0.5] * 3, [0.2] * 3)]),
    "boxes": v2.Compose([v2.ConvertBoundingBoxFormat("CXCYWH"), v2.SanitizeBoundingBoxes(10)]),
}


@pytest.mark.parametrize("name", FIXED)
def test_transform(expect, name):
    result = FIXED[name](sample())
    assert [type(each) for each in result.values()] == [type(each) for each in sample().values()]
    assert result["image"].device.type == DEVICE
    expect(list(result.values()))


@pytest.mark.parametrize("kind", ["picture", "cpu", "gpu"])
def test_random_transforms_keep_the_size(kind):
    pixels = integers(0, 256, 3, 16, 20, device=DEVICE if kind == "gpu" else "cpu").byte()
    chain = [
        v2.RandomZoomOut(p=1),
        v2.RandomResizedCrop(16),
        v2.RandomPerspective(p=1),
        v2.ElasticTransform(5, 1),
        v2.RandAugment(8),
    ]
    chain += [v2.TrivialAugmentWide(), v2.AutoAugment(), v2.AugMix(), v2.RandomPhotometricDistort(p=1), v2.ToImage()]
    chain += [v2.RandomCrop(16, 2, padding_mode="reflect"), v2.ToDtype(torch.float32, True), v2.RandomErasing(1)]
    result = v2.Compose(chain)(v2.ToPILImage()(pixels) if kind == "picture" else pixels)
    batch, labels = v2.CutMix(num_classes=3)(
        *v2.MixUp(num_classes=3)(torch.stack([result, 1 - result]), torch.tensor([0, 2]))
    )
    assert batch.shape == (2, 3, 16, 16) and 0 <= batch.min() < batch.max() <= 1
    assert labels.sum(1).tolist() == pytest.approx([1, 1])


def test_data_sets(expect, tmp_path):
    for label in "ab":
        (tmp_path / label).mkdir()
        Image.fromarray(np.random.default_rng(ord(label)).integers(0, 256, (40, 50, 3), "uint8")).save(f"{label}/0.png")
    folder = torchvision.datasets.ImageFolder(
        ".", models.ResNet18_Weights.DEFAULT.transforms(crop_size=16, resize_size=20)
    )
    x, y = next(iter(torch.utils.data.DataLoader(folder, 2, num_workers=1)))
    fake = torchvision.datasets.FakeData(4, (3, 8, 8), transform=v2.Compose([v2.ToImage()]))
    assert torch.equal(fake[1][0], fake[1][0]) and not torch.equal(fake[1][0], fake[2][0])
    torchvision.utils.save_image(x, "grid.png", normalize=True)
    expect(x, y, np.array(Image.open("grid.png")).shape)
