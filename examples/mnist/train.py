"""Train a small network on Fashion-MNIST or MNIST. Under `mpiexec -n 2`, two processes share each batch."""

import argparse
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

from report import draw
from tqdm import tqdm

import gradpy
import gradpy.distributed as dist
import gradpy.nn.functional as F
from gradpy import GradScaler, Tensor, nn, optim
from gradpy.nn.parallel import DistributedDataParallel
from gradpy.optim.lr_scheduler import ExponentialLR, LRScheduler, OneCycleLR
from gradpy.utils.data import DataLoader, DistributedSampler, TensorDataset
from gradpy.vision import datasets

DATASETS = {"fashion": datasets.FashionMNIST, "mnist": datasets.MNIST}
BATCH = 64  # over all the ranks


class CNN(nn.Module):
    epochs, decay = 4, 0.5

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, 3, padding=1)
        self.conv2 = nn.Conv2d(16, 32, 3, padding=1)
        self.fc = nn.Linear(32 * 7 * 7, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.conv1(x)), 2)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        return F.log_softmax(self.fc(x.flatten(1)), dim=1)


class MLP(nn.Module):
    epochs, decay = 12, 0.8

    def __init__(self) -> None:
        super().__init__()
        self.fc1 = nn.Linear(28 * 28, 128)
        self.fc2 = nn.Linear(128, 64)
        self.fc3 = nn.Linear(64, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = F.sigmoid(self.fc1(x.flatten(1)))
        x = F.sigmoid(self.fc2(x))
        return F.log_softmax(self.fc3(x), dim=1)


class Deep(nn.Sequential):
    epochs, decay = 5, None  # the rate rises and falls in one cycle instead

    def __init__(self) -> None:
        def block(ins: int, outs: int) -> nn.Module:
            return nn.Sequential(nn.Conv2d(ins, outs, 3, padding=1, bias=False), nn.BatchNorm2d(outs), nn.ReLU())

        features = [block(1, 32), nn.MaxPool2d(2), block(32, 32), block(32, 64), nn.MaxPool2d(2), block(64, 64)]
        super().__init__(*features, nn.Flatten(), nn.Dropout(0.3), nn.Linear(64 * 7 * 7, 10), nn.LogSoftmax(dim=1))


MODELS = {"cnn": CNN, "mlp": MLP, "deep": Deep}


def load_data(name: str, folder: Path) -> tuple[TensorDataset, TensorDataset, list[str]]:
    """The training and test sets, both scaled to the training set's mean and spread, and the class names."""
    if dist.get_rank() > 0:
        dist.barrier()  # rank 0 downloads first
    training, test = (DATASETS[name](folder, train=split, download=True) for split in (True, False))
    if dist.get_rank() == 0:
        dist.barrier()
    pixels = training.data.float()
    mean, std = pixels.mean(), pixels.std()
    training_set, test_set = (
        TensorDataset((each.data.unsqueeze(1) - mean) / std, each.targets) for each in (training, test)
    )
    return training_set, test_set, training.classes


def shuffled(data: TensorDataset, seed: int, epoch: int) -> DataLoader:
    """This rank's part of each of an epoch's batches."""
    if dist.get_world_size() == 1:
        return DataLoader(data, BATCH, shuffle=True)
    sampler = DistributedSampler(data, seed=seed)
    sampler.set_epoch(epoch)
    return DataLoader(data, max(1, BATCH // dist.get_world_size()), sampler=sampler)


def train_step(
    model: nn.Module, optimizer: optim.Optimizer, scaler: GradScaler, images: Tensor, labels: Tensor
) -> Tensor:
    optimizer.zero_grad()
    with gradpy.autocast(images.device.type, enabled=scaler.is_enabled()):
        loss = F.nll_loss(model(images), labels)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    return loss


def train(
    step: Callable, model: nn.Module, scaler: GradScaler, loader: DataLoader, scheduler: LRScheduler, epoch: int
) -> list[float]:
    model.train()
    losses = []
    progress = tqdm(loader, desc=f"epoch {epoch}", unit="batch", disable=dist.get_rank() > 0)
    for images, labels in progress:
        losses.append(step(model, scheduler.optimizer, scaler, images, labels).item())
        if isinstance(scheduler, OneCycleLR) or len(losses) == len(loader):  # a decay waits for the epoch's end
            scheduler.step()
        progress.set_postfix_str(f"loss {losses[-1]:.3f}", refresh=False)
    return losses


@gradpy.no_grad()
def test(model: nn.Module, data: TensorDataset) -> float:
    model.eval()
    loader = DataLoader(data, batch_size=500, sampler=range(dist.get_rank(), len(data), dist.get_world_size()))
    correct = sum((model(images).argmax(dim=1) == labels).sum() for images, labels in loader)
    dist.all_reduce(correct)
    return 100 * int(correct) / len(data)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", choices=DATASETS, default="fashion", help="default: fashion")
    parser.add_argument("--model", choices=MODELS, default="cnn", help="default: cnn")
    parser.add_argument(
        "--epochs", type=int, help="train up to this epoch (default: 4 for cnn, 12 for mlp, 5 for deep)"
    )
    parser.add_argument("--data", type=Path, default="data", help="where the data is, or goes (default: data)")
    parser.add_argument("--out", type=Path, default="out", help="where the results go (default: out)")
    parser.add_argument("--resume", action="store_true", help="continue from the checkpoint in --out")
    parser.add_argument("--compile", action="store_true", help="capture the training step, fuse it and replay it")
    parser.add_argument("--amp", action="store_true", help="train in mixed precision")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    args = parser.parse_args()
    if args.epochs is not None and args.epochs < 1:
        parser.error("--epochs must be at least 1")
    return args


def main(args: argparse.Namespace) -> None:
    dist.init_process_group()  # without mpiexec, a group of one
    first = dist.get_rank() == 0  # only this rank prints and saves
    if not first:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
        warnings.simplefilter("ignore")
    print("adapter:", gradpy.accelerator.get_device_name() if gradpy.accelerator.is_available() else "none, using cpu")
    training_set, test_set, classes = load_data(args.dataset, args.data)

    gradpy.manual_seed(args.seed)
    model = MODELS[args.model]()
    parallel = DistributedDataParallel(model)
    optimizer = optim.Adam(model.parameters(), lr=3e-3)
    epochs = args.epochs or model.epochs
    if model.decay:
        scheduler = ExponentialLR(optimizer, gamma=model.decay)
    else:
        scheduler = OneCycleLR(optimizer, 3e-3, epochs=epochs, steps_per_epoch=len(shuffled(training_set, 0, 0)))
    step = gradpy.compile(train_step) if args.compile else train_step
    scaler = GradScaler(enabled=args.amp)
    parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler, "scaler": scaler}
    losses, accuracies = [], []

    args.out.mkdir(parents=True, exist_ok=True)
    checkpoint = args.out / f"{args.dataset}-{args.model}.safetensors"
    if args.resume:
        saved = gradpy.load(checkpoint)
        if not (isinstance(saved, dict) and "accuracies" in saved):
            raise RuntimeError(f"{checkpoint} is not a checkpoint of this script")
        if not model.decay and saved["scheduler"]["total_steps"] != scheduler.total_steps:
            raise RuntimeError("one cycle spans the whole run, so resume it with the same --epochs and data")
        for name, part in parts.items():
            part.load_state_dict(saved.get(name, {}))  # an older checkpoint has no scaler
        gradpy.set_rng_state(saved["random"])
        losses, accuracies = saved["losses"].tolist(), saved["accuracies"]
        print(f"resuming after epoch {len(accuracies)}")
    elif first and checkpoint.exists():
        print("starting afresh; the last run is kept as", checkpoint.replace(checkpoint.with_suffix(".previous")))

    for epoch in range(len(accuracies) + 1, epochs + 1):
        losses += train(step, parallel, scaler, shuffled(training_set, args.seed, epoch), scheduler, epoch)
        accuracies.append(test(parallel, test_set))
        print(f"test accuracy: {accuracies[-1]:.2f}%", flush=True)
        progress = {"random": gradpy.get_rng_state(), "losses": gradpy.tensor(losses), "accuracies": accuracies}
        if first:
            gradpy.save({name: part.state_dict() for name, part in parts.items()} | progress, checkpoint)

    images, labels = test_set[:16]
    picture = checkpoint.with_suffix(".png")
    print("checkpoint:", checkpoint)
    if first and draw(picture, losses, accuracies, images, labels, model.eval()(images).argmax(dim=1), classes):
        print("picture:", picture)


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except (OSError, RuntimeError) as error:
        sys.exit(f"error: {error}")
