"""Spend more time for a better model: 94% on Fashion-MNIST, or 99.5% on MNIST.

The data stays on the GPU and is augmented there. Three things make the most of each step: the filters' updates are
orthogonalised, pictures that the model finds easy are mostly skipped, and a prediction averages several views.
"""

import argparse
import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

import gradpy
import gradpy.nn.functional as F
from gradpy import Tensor, nn, optim
from gradpy.vision import datasets

DATASETS = {"fashion": datasets.FashionMNIST, "mnist": datasets.MNIST}
STEPS = {"fashion": 3200, "mnist": 800}
BATCH = 256


def network() -> nn.Module:
    def block(ins: int, outs: int, size: int = 3, padding: int = 1, pool: bool = False) -> nn.Module:
        pooling = [nn.MaxPool2d(2)] if pool else []  # before the norm, which then has a quarter of the work
        return nn.Sequential(
            nn.Conv2d(ins, outs, size, 1, padding, bias=False), *pooling, nn.BatchNorm2d(outs), nn.ReLU()
        )

    features = (
        block(1, 32, 5, 2, pool=True),
        block(32, 32),
        block(32, 64, pool=True),
        block(64, 96),
        block(96, 96, 3, 0),
    )
    return nn.Sequential(*features, nn.Flatten(), nn.Dropout(0.1), nn.Linear(96 * 5 * 5, 10))


class Muon(optim.Optimizer):
    """Momentum, with each update replaced by about the nearest orthogonal matrix (Jordan and others, 2024)."""

    def __init__(self, filters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(filters, {"lr": lr, "weight_decay": weight_decay})

    @gradpy.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                state = self.state[weight]
                state["velocity"] = weight.grad + 0.9 * state.get("velocity", 0)
                x = (weight.grad + 0.9 * state["velocity"]).flatten(1)
                x = x / (x.norm() + 1e-7)
                for _ in range(5):  # a Newton-Schulz iteration, which pushes each singular value toward 1
                    square = x @ x.T
                    x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(x.view_as(weight), alpha=group["lr"])


def augmented(images: Tensor, clothes: bool) -> Tensor:
    """Clothes are mirrored and moved by whole pixels, which keeps their texture. Digits are warped."""
    count, pixel = len(images), 2 / 28
    theta = gradpy.eye(2, 3).repeat(count, 1, 1)
    if clothes:
        theta[:, 0, 0] = 2 * gradpy.randint(2, (count,)) - 1
        theta[:, :, 2] = pixel * gradpy.randint(-2, 3, (count, 2))
    else:
        theta += (2 * gradpy.rand(count, 2, 3) - 1) * gradpy.tensor([0.15, 0.15, 2 * pixel])
    return F.grid_sample(images, F.affine_grid(theta, images.shape, align_corners=False), align_corners=False)


def batches(difficulty: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Endless batches of indices, with weights that partly make up for the skipping of easy pictures."""
    while True:
        chances = (0.08 + 4 * difficulty).clamp(max=1)
        chosen = (gradpy.rand_like(chances) < chances).nonzero().flatten()
        for batch in chosen[gradpy.randperm(len(chosen))].tensor_split(max(len(chosen) // BATCH, 1)):
            yield batch[:BATCH], chances[batch[:BATCH]] ** -0.3


def train(model: nn.Module, images: Tensor, labels: Tensor, clothes: bool, steps: int) -> None:
    filters = {each for each in model.parameters() if each.ndim == 4 and each.shape[1] > 1}
    optimizers = (
        Muon([each for each in model.parameters() if each in filters], lr=0.04, weight_decay=0.05),
        optim.Adam([each for each in model.parameters() if each not in filters], lr=3e-3),
    )
    schedulers = [
        optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 30, 1, (1 - step / steps) / 0.7))
        for each in optimizers
    ]
    difficulty = gradpy.ones(len(images))  # the best wrong class's odds against the right one; 1 for an unseen picture
    for batch, weights in tqdm(itertools.islice(batches(difficulty), steps), total=steps, unit="batch"):
        model.zero_grad()
        scores, right = model(augmented(images[batch], clothes)), labels[batch]
        (F.cross_entropy(scores, right, reduction="none", label_smoothing=0.05) * weights).mean().backward()
        for each in (*optimizers, *schedulers):
            each.step()
        odds = (scores - scores.gather(1, right[:, None])).detach().exp().scatter(1, right[:, None], 0).amax(1)
        earlier = difficulty[batch]
        difficulty[batch] = odds.clamp(max=0.99).maximum(earlier * (earlier < 1) / 2)


@gradpy.no_grad()
def predictions(model: nn.Module, images: Tensor, clothes: bool) -> tuple[Tensor, Tensor]:
    """From the pictures as they are, and from them together with their shifted and mirrored views."""
    model.eval()
    sides = (images, images.flip(3)) if clothes else (images,)
    views = [F.pad(side, shift) for side in sides for shift in ((0, 0), (1, -1), (0, 0, 1, -1), (0, 0, -1, 1))]
    chances = [gradpy.cat([model(batch).softmax(1) for batch in view.split(BATCH)]) for view in views]
    return chances[0].argmax(1), sum(chances).argmax(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", choices=DATASETS, default="fashion", help="default: fashion")
    parser.add_argument("--steps", type=int, help=f"batches of {BATCH} (default: {STEPS})")
    parser.add_argument("--data", type=Path, default="data", help="where the data is, or goes (default: data)")
    parser.add_argument("--out", type=Path, default="out", help="where the model goes (default: out)")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    args = parser.parse_args()
    if args.steps is not None and args.steps < 1:
        parser.error("--steps must be at least 1")

    def load(train: bool) -> tuple[Tensor, Tensor]:
        data, device = DATASETS[args.dataset](args.data, train=train, download=True), gradpy.get_default_device()
        return data.data.to(device).unsqueeze(1) / 255, data.targets.to(device)

    training, (images, labels), clothes = load(True), load(False), args.dataset == "fashion"
    args.out.mkdir(parents=True, exist_ok=True)
    gradpy.manual_seed(args.seed)
    model = network()
    train(model, *training, clothes, args.steps or STEPS[args.dataset])
    gradpy.save(model.state_dict(), args.out / f"{args.dataset}-recipe.safetensors")
    alone, together = (100 * (each == labels).float().mean().item() for each in predictions(model, images, clothes))
    print(f"test accuracy: {together:.2f}%\nfrom one view: {alone:.2f}%")


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError) as error:
        sys.exit(f"error: {error}")
