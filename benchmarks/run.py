"""Time gradpy beside PyTorch and tinygrad, and compare the ratios with their targets."""

import argparse
import gc
import math
import resource
import statistics
import sys
import time

import peak
import torch
import workloads
from workloads import Work

import gradpy

ROUNDS, ROUND_SECONDS = 7, 0.3


def race(contestants: dict[str, Work]) -> dict[str, float]:
    """Each one's median time. They take turns, so that a noisy spell on the machine hits them all."""
    for _ in range(3):  # warms them up, and checks them against each other
        values = {name: value for name, work in contestants.items() if (value := work()) is not None}
        if not all(math.isclose(value, values["PyTorch"], rel_tol=1e-3) for value in values.values()):
            sys.exit(f"the results disagree: {values}")
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(ROUNDS):
        for name, work in contestants.items():
            time.sleep(0.05)  # lets the last one's threads stop spinning
            end = time.perf_counter() + ROUND_SECONDS
            while (start := time.perf_counter()) < end:
                work()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in times.items()}


def memory_growth(model: str) -> tuple[int, float]:
    """How much GPU memory (bytes) and peak process memory (MiB) grow in 1,000 steps with no cycle collector."""

    def after(steps: int) -> tuple[int, float]:
        for _ in range(steps):
            step()
        resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return gradpy.accelerator.memory_reserved(), resident

    step = workloads.training_step(gradpy, "gpu", model)
    gc.disable()
    before, later = after(1000), after(1000)  # the first thousand fill Python's own free lists
    gc.enable()
    return later[0] - before[0], later[1] - before[1]


def peak_memory(model: str, compiled: bool) -> int:
    start = gradpy.accelerator.memory_allocated()
    step = workloads.training_step(gradpy, "gpu", model, compiled)
    gradpy.accelerator.reset_peak_memory_stats()
    for _ in range(4):
        step()
    return gradpy.accelerator.max_memory_allocated() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out tinygrad and the memory runs")
    quick = parser.parse_args().quick
    peer = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.allow_tf32 = False
    print(f"gradpy on {gradpy.accelerator.get_device_name()}; PyTorch {torch.__version__} on {peer}\n")
    targets = []

    if not quick:
        for model in workloads.WEIGHTS:  # first, before the peers raise the process's peak
            device, process = memory_growth(model)
            growth = f"{device} bytes on the GPU, {process:.1f} MiB in the process"
            targets.append((f"{model} memory growth in 1,000 steps: {growth}", "flat", device == 0 and process < 1))
        import tinygrad_workloads as tiny

    for model in workloads.WEIGHTS:
        steps = {"gradpy": workloads.training_step(gradpy, "gpu", model)}
        steps["compiled"] = workloads.training_step(gradpy, "gpu", model, compiled=True)
        steps["PyTorch"] = workloads.training_step(torch, peer, model)
        if not quick:
            steps |= {"tinygrad": tiny.training_step(model, False), "tinygrad JIT": tiny.training_step(model, True)}
        times = race(steps)
        print(f"{model} step:", ", ".join(f"{name} {1000 * each:.2f} ms" for name, each in times.items()))
        ratio = times["gradpy"] / times["PyTorch"]
        targets.append((f"{model} step: {ratio:.1f} times PyTorch's", "at most 8", ratio <= 8))
        ratio = times["compiled"] / times["PyTorch"]
        targets.append((f"compiled {model} step: {ratio:.1f} times PyTorch's", "at most 5", ratio <= 5))
        eager, compiled = peak_memory(model, False), peak_memory(model, True)
        targets.append((f"compiled {model} step: {compiled:,} bytes", f"eager's {eager:,}", compiled <= eager))

    loop, loop_work = peak.fma_loop()
    products = {"gradpy": workloads.matmul(gradpy, "gpu"), "PyTorch": workloads.matmul(torch, peer), "fma peak": loop}
    times = race(products if quick else products | {"tinygrad": tiny.matmul()})
    rates = {name: (loop_work if name == "fma peak" else 2 * workloads.SIZE**3) / each for name, each in times.items()}
    print("matmul 512³:", ", ".join(f"{name} {each / 1e9:.1f} GFLOP/s" for name, each in rates.items()))
    share = rates["gradpy"] / rates["fma peak"]
    targets.append((f"matmul 512³: {share:.0%} of the fma peak", "at least 20%", share >= 0.2))

    print()
    for figure, target, met in targets:
        print(f"{'met   ' if met else 'MISSED'}  {figure} (target: {target})")
    sys.exit(not all(met for _, _, met in targets))


if __name__ == "__main__":
    main()
