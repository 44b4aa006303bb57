"""Train the MNIST example's models in two ranks, and print the share of a step that is spent communicating."""

import argparse
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from shutil import which

import gradpy
import gradpy.distributed as dist
import gradpy.nn.functional as F
from gradpy.nn.parallel import DistributedDataParallel

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "mnist"))
from train import BATCH, MODELS

WARM_UP = 5


def clock() -> float:
    """The time once the GPU has caught up."""
    if gradpy.accelerator.is_available():
        gradpy.accelerator.synchronize()
    return time.perf_counter()


def measure(name: str, steps: int) -> None:
    model = DistributedDataParallel(MODELS[name]())
    optimizer = gradpy.optim.Adam(model.parameters())
    batch = max(1, BATCH // dist.get_world_size())
    images, labels = gradpy.randn(batch, 1, 28, 28), gradpy.randint(10, (batch,))
    marks = []

    def gradients_ready(grad: gradpy.Tensor) -> None:
        marks.append(clock())
        dist.barrier()  # so that waiting for a slower rank is counted apart
        marks.append(clock())

    # Backward reaches the oldest parameter last, just before the averaging.
    next(model.parameters()).register_hook(gradients_ready)
    rows = []
    for _ in range(WARM_UP + steps):
        start = clock()
        optimizer.zero_grad()
        F.nll_loss(model(images), labels).backward()
        averaged = clock()
        optimizer.step()
        ready, together = marks[-2:]
        rows.append([clock() - start, averaged - together, together - ready])

    means = gradpy.tensor(rows[WARM_UP:], device="cpu").mean(0)
    dist.all_reduce(means, dist.ReduceOp.AVG)
    step, communicating, waiting = means.tolist()
    if dist.get_rank() == 0:
        kib = sum(each.nbytes for each in model.parameters()) / 1024
        print(
            f"{name}: {kib:,.0f} KiB of gradients, {1000 * step:.1f} ms a step, "
            f"{communicating / step:.0%} communicating, {waiting / step:.0%} waiting for a slower rank"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2, help="default: 2")
    parser.add_argument("--steps", type=int, default=100, help="default: 100")
    parser.add_argument("--as-rank", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.ranks < 2 or args.steps < 1:
        parser.error("it needs at least two ranks and one step")
    if not args.as_rank:
        mpiexec = which("mpiexec", path=sysconfig.get_path("scripts")) or which("mpiexec")
        if not mpiexec:
            sys.exit('There is no mpiexec. In the clone, run: pip install ".[distributed]"')
        sys.exit(subprocess.call([mpiexec, "-n", str(args.ranks), sys.executable, *sys.argv, "--as-rank"]))

    dist.init_process_group()
    adapters = [None] * dist.get_world_size()
    dist.all_gather_object(adapters, gradpy.accelerator.get_device_name() if gradpy.cuda.is_available() else "cpu")
    if dist.get_rank() == 0:
        print(f"{len(adapters)} ranks share a batch of {BATCH}, on {' and '.join(dict.fromkeys(adapters))}")
    for name in "mlp", "cnn":
        measure(name, args.steps)


if __name__ == "__main__":
    main()
