import numpy as np
import pytest
import timm
import timm.data
import timm.loss
import timm.optim
import timm.scheduler
import torch
from inputs import DEVICE, filled, gradient_norm, integers, normal, probe
from PIL import Image

SMALL = {"img_size": 64, "depth": 2}
AS_THEY_ARE = (
    "test_resnet test_efficientnet test_efficientnet_evos test_byobnet test_convnext test_nfnet test_mambaout "
    "mobilenetv3_small_050 mobilenetv4_conv_small_050 regnety_002 ghostnet_050 resnest14d mobilevit_xxs "
    "edgenext_xx_small efficientvit_b0 poolformerv2_s12 pvt_v2_b0 fastvit_t8"
)
MODELS = {name: {} for name in AS_THEY_ARE.split()} | {
    "test_vit": SMALL,
    "deit_tiny_distilled_patch16_224": SMALL,
    "eva02_tiny_patch14_224": {"img_size": 56, "depth": 2},
    "xcit_nano_12_p16_224": SMALL,
    "repvit_m0_9": {"depth": (2, 2, 2, 2)},  # at full depth, these weights make gradients of 1e7
    "mixer_s16_224": {"img_size": 64},
    "swin_tiny_patch4_window7_224": {"img_size": 64, "depths": (2, 2), "num_heads": (1, 2), "embed_dim": 8},
    "maxvit_pico_rw_256": {"img_size": 64},
}


@pytest.mark.parametrize("name", MODELS)
def test_model(expect, name):
    model = filled(timm.create_model(name, num_classes=3, **MODELS[name])).eval()
    size = MODELS[name].get("img_size", 64)
    output = model(normal(2, 3, size, size))
    expect(output, gradient_norm(model, probe(output)))


def test_features_in_channels_last_with_checkpoints(expect):
    model = filled(timm.create_model("test_resnet", features_only=True)).to(memory_format=torch.channels_last)
    model.set_grad_checkpointing()
    features = model(normal(4, 3, 64, 64).contiguous(memory_format=torch.channels_last))
    expect(features, gradient_norm(model, probe(features[-1])))


# The others draw random numbers, or need another library.
OPTIMIZERS = timm.optim.list_optimizers(exclude_filters=["fused*", "bnb*", "kron*", "adahessian"])


@pytest.mark.parametrize("name", [*OPTIMIZERS, "lookahead_adamw"])
def test_optimizer(expect, name):
    model = filled(torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.Tanh(), torch.nn.Linear(6, 2)))
    optimizer = timm.optim.create_optimizer_v2(model, name, lr=0.01, weight_decay=0.01)
    schedule = timm.scheduler.CosineLRScheduler(optimizer, 10, warmup_t=1, warmup_lr_init=0.005)
    for step in range(7):
        optimizer.zero_grad()
        model(normal(5, 4, seed=step)).square().mean().backward()
        optimizer.step(), schedule.step(step + 1)
    optimizer.load_state_dict(optimizer.state_dict())
    expect(model[0].weight[0], model[2].bias, tolerance=2e-2 if "mu" in name else 1e-3)  # Muon computes in bfloat16


def test_augmentation(expect):
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (50, 60, 3), "uint8"))
    train = timm.data.create_transform(32, True, auto_augment="rand-m9-mstd0.5", re_prob=1.0, re_mode="pixel")
    batch = torch.stack([train(picture) for _ in range(4)]).to(DEVICE)
    mixed, targets = timm.data.Mixup(1.0, 1.0, num_classes=3)(batch, integers(0, 3, 4))
    loss = timm.loss.LabelSmoothingCrossEntropy()(normal(4, 3), integers(0, 3, 4))
    expect(timm.data.create_transform(32)(picture), mixed.shape, targets.sum(1), loss)


def test_its_loader():
    data = [(Image.new("RGB", (40, 40), (i, i, i)), i) for i in range(4)]

    class Pictures(torch.utils.data.Dataset):
        def __len__(self):
            return len(data)

        def __getitem__(self, i):
            return self.transform(data[i][0]), i

    batches = list(timm.data.create_loader(Pictures(), 32, 2, num_workers=1, device=torch.device(DEVICE)))
    assert [(x.shape, x.device.type, y.tolist()) for x, y in batches[1:]] == [((2, 3, 32, 32), DEVICE, [2, 3])]
