"""The same numbers on PyTorch and on gradpy, whose generators differ."""

import zlib

import numpy as np
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def normal(*shape, seed=0, device=DEVICE):
    return torch.from_numpy(np.random.default_rng(seed).standard_normal(shape, np.float32)).to(device)


def uniform(*shape, seed=0, device=DEVICE):
    return torch.from_numpy(np.random.default_rng(seed).random(shape, np.float32)).to(device)


def integers(low, high, *shape, seed=0, device=DEVICE):
    return torch.from_numpy(np.random.default_rng(seed).integers(low, high, shape)).to(device)


@torch.no_grad()
def filled(model, only=""):
    """The model on the GPU, with weights that keep its activations near 1."""
    for name, each in model.named_parameters():
        if only in name and each.is_floating_point() and each.numel():
            values = normal(*each.shape, seed=zlib.crc32(name.encode()), device="cpu")
            is_gain = each.ndim == 1 and not name.endswith("bias")
            each.copy_(values / each[0].numel() ** 0.5 if each.ndim > 1 else values / 10 + is_gain)
    return model.to(DEVICE)


def gradient_norm(model, loss):
    loss.backward()
    grads = [each.grad for each in model.parameters() if each.grad is not None]
    assert all(each.device.type == DEVICE for each in grads)
    return sum(each.float().square().sum() for each in grads).sqrt()


def probe(output):
    """A loss in which each element counts differently."""
    return (output.float() * normal(*output.shape, seed=9)).mean()
