"""A program written for gradpy 0.1.0. It must never change.

`start FOLDER` trains and saves. `resume FOLDER` goes on from there, and prints what it sees.
"""

import copy
import json
import pickle
import sys
from pathlib import Path

import gradpy as torch
import gradpy.nn.functional as F
from gradpy import nn
from gradpy.optim.lr_scheduler import CosineAnnealingLR
from gradpy.utils.checkpoint import checkpoint
from gradpy.utils.data import DataLoader, TensorDataset


class Scaled(nn.Parameter):
    def __init__(self, scale, data):
        super().__init__(data)
        self.scale = scale


class Tagged(torch.Tensor):
    def __init__(self, values, tag="none"):
        super().__init__(values)
        self.tag = tag


class Clipped(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.clamp(-2, 2)

    @staticmethod
    def backward(ctx, grad):
        return grad * (ctx.saved_tensors[0].abs() < 3)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2))
        self.rnn, self.norm, self.head = nn.GRU(4, 8, batch_first=True), nn.LayerNorm(8), nn.Linear(8, 3)
        self.shift = nn.Parameter(torch.zeros(3))

    def forward(self, x):
        x, _ = self.rnn(self.features(x).flatten(2).transpose(1, 2))
        x = checkpoint(self.norm, x, use_reentrant=False)
        return Clipped.apply(self.head(x.logsumexp(1)) + self.shift)


def train(model, optimizer, schedule):
    images = torch.arange(8 * 16).float().sin().view(8, 1, 4, 4)
    losses = []
    for x, y in DataLoader(TensorDataset(images, torch.arange(8) % 3), batch_size=4):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y, label_smoothing=0.1)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.item())
    schedule.step()
    return losses


def main(action, folder):
    torch.manual_seed(0)
    model = Model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=0.01)
    parts = {"model": model, "optimizer": optimizer, "schedule": CosineAnnealingLR(optimizer, 4)}
    if action == "start":
        train(*parts.values())
        state = {name: each.state_dict() for name, each in parts.items()}
        torch.save(state | {"random": torch.get_rng_state()}, folder / "checkpoint_0_1_0.safetensors")
        model.shift.note = "kept"
        (folder / "tensors_0_1_0.pickle").write_bytes(pickle.dumps([model.shift, torch.arange(3, device="cpu")]))
        return None
    state = torch.load(folder / "checkpoint_0_1_0.safetensors")
    for name, each in parts.items():
        each.load_state_dict(state[name])
    torch.set_rng_state(state["random"])
    shift, counted = pickle.loads((folder / "tensors_0_1_0.pickle").read_bytes())
    scaled, tagged = Scaled(3.0, torch.ones(2)), Tagged([1.0, 2.0], tag="a")
    (scaled * scaled.scale).sum().backward()
    numbers = {"random": torch.rand(2).tolist(), "losses": train(*parts.values())}
    numbers |= {"shift": shift.tolist(), "grad": scaled.grad.tolist()}
    compiled = torch.compile(copy.deepcopy(model).eval())
    with torch.no_grad():
        numbers["scores"] = [compiled(torch.full((1, 1, 4, 4), i / 2))[0, 0].item() for i in range(3)]
    text = [shift.note, type(shift).__name__, repr(counted), tagged.tag, str(tagged.tolist()), repr(tagged.shape)]
    return {"numbers": numbers, "text": [*text, str(shift.dtype), shift.device.type, *model.state_dict()]}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], Path(sys.argv[2])), indent=1))
