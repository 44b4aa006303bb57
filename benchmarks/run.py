"""Time gradpy beside PyTorch, tinygrad and torchvulkan, and compare the ratios with their targets."""

import argparse
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

import cliffs
import kernels
import maths
import models
import torch
import transforms
from contestants import Contestant, Failure, race
from report import Report

import gradpy

MEMORY_BOUND = ("add", "relu", "exp", "sum", "softmax")


class Benchmark:
    def __init__(self, peers: list[str]) -> None:
        self.hardware, self.cuda = "software" not in gradpy.accelerator.get_device_name(), torch.cuda.is_available()
        self.eager, self.compiled, self.pytorch, self.limits = map(
            Contestant, ("gradpy", "compiled", "PyTorch", "limit")
        )
        # PyTorch runs many ops on one core, and its idle threads spin. So it gets one, and processor time counts.
        clock = {} if self.hardware else {"BENCHMARK_CLOCK": "process_time", "OMP_NUM_THREADS": "1"}
        self.by_processor_time = [Contestant(name, **clock) for name in ("gradpy", "PyTorch")]
        self.peers = [Contestant(name) for name in peers]
        pytorch = f"{torch.__version__} on {torch.cuda.get_device_name() if self.cuda else 'cpu'}"
        self.report = Report(adapter=gradpy.accelerator.get_device_name(), PyTorch=pytorch)
        self._rates: dict[str, float] = {}
        self._seconds: dict[str, float] = {}

    def race(self, requests: dict[Contestant, tuple]) -> dict:
        times = race(requests)
        for name in ("gradpy", "compiled", "limit"):
            if isinstance(times.get(name), Failure):
                sys.exit(f"{name}, {next(iter(requests.values()))}: {times[name]}")
        return times

    def kernel(self, name: str, kernel: kernels.Kernel) -> None:
        requests = dict.fromkeys([self.eager, self.pytorch, *self.peers], ("kernel", name, self.hardware))
        amount, limit, unit = (kernel.flops, "fma", "GFLOP/s") if kernel.flops else (kernel.nbytes, "copy", "GB/s")
        if not amount:
            return self.report.times(name, self.race(requests))
        times = self.race(requests | {self.limits: ("limit", limit, self.hardware)})
        best, rate = self.limits.ask("limit", limit, self.hardware) / times["limit"], amount / times["gradpy"]
        share = self._rates[name] = 100 * rate / best
        self.report.times(name, times, f"{rate / 1e9:.1f} {unit}, {share:.0f}% of {limit}'s {best / 1e9:.1f}")
        if self.hardware:
            if name == "matmul 4096³" and self.cuda:
                self.report.target(f"{name}, % of cuBLAS", 100 * times["PyTorch"] / times["gradpy"], least=70)
        elif name == "matmul 500×513×511" and "matmul 512³" in self._rates:
            self.report.target(f"{name}, times slower than 512³", self._rates["matmul 512³"] / share, most=1.5)
        elif name == "matmul 512³" or name.startswith(("conv", *MEMORY_BOUND)):
            least = {"matmul": 25, "conv": 18}.get(name.split()[0], 70)
            self.report.target(f"{name}, % of the {limit} kernel", share, least=least)

    def cliff(self, name: str) -> None:
        times = self.race(dict.fromkeys(self.by_processor_time, ("kernel", name, self.hardware)))
        self.report.times(name, times)
        if self.hardware == self.cuda:
            self.report.target(f"{name}, times PyTorch's", times["gradpy"] / times["PyTorch"], most=8)

    def maths(self, name: str) -> None:
        times = self.race(dict.fromkeys([self.eager, self.pytorch], ("kernel", name, self.hardware)))
        self.report.times(name, times)
        if name in maths.TARGETS and not self.hardware:
            self.report.target(f"{name}, times PyTorch's", times["gradpy"] / times["PyTorch"], most=maths.TARGETS[name])
        self._seconds[name] = times["gradpy"]
        if name == transforms.PER_SAMPLE and (plain := self._seconds.get(transforms.PLAIN)):
            self.report.target(f"{name}, times a plain step's", times["gradpy"] / plain, most=3)

    def step(self, name: str) -> None:
        times = self.race(dict.fromkeys([self.eager, self.compiled, self.pytorch, *self.peers], ("step", name)))
        self.report.times(f"{name} step", times)
        small, target = name in ("mlp", "cnn"), self.report.target
        if self.hardware == self.cuda:
            most = (1 if small else 1.5) if self.hardware else (4 if small else 10)
            target(f"compiled {name} step, times PyTorch's", times["compiled"] / times["PyTorch"], most=most)
        if not self.hardware:
            most = {"mlp": 3, "cnn": 2.5}.get(name, 3.5)
            target(f"eager {name} step, times PyTorch's", times["gradpy"] / times["PyTorch"], most=most)
        if others := [times[each.name] for each in self.peers if not isinstance(times[each.name], Failure)]:
            slower = max(times["gradpy"], times["compiled"])
            target(f"{name} step, times faster than the best portable peer", min(others) / slower, least=5)
        for each in self.peers:
            each.stop()  # frees its memory

    def memory(self, name: str) -> None:
        eager, compiled, pytorch = (x.ask("peak_memory", name) for x in (self.eager, self.compiled, self.pytorch))
        self.report.target(
            f"{name} step's memory, times PyTorch's {pytorch / 2**20:.1f} MiB", eager / pytorch, most=1.25
        )
        sizes = {"gradpy": eager, "compiled": compiled, "PyTorch": pytorch, "textures": self.eager.ask("scratch")}
        self.report.sizes(f"{name} step", sizes)
        self.report.target(f"compiled {name} step's memory, times eager's", compiled / eager, most=1.1)

    def scaling(self, name: str) -> None:
        large = Contestant("large")
        times = self.race({self.eager: ("step", name), large: ("step", name, 10)})
        sizes = self.eager.ask("peak_memory", name), large.ask("peak_memory", name, 10)
        large.stop()
        self.report.target(f"{name} step at 10 times the batch, time", times["large"] / times["gradpy"], most=11)
        self.report.target(f"{name} step at 10 times the batch, memory", sizes[1] / sizes[0], most=11)

    def precision(self, name: str) -> None:
        lower = {Contestant(each): ("step", name, 1, each) for each in models.PRECISIONS}
        times = self.race({self.eager: ("step", name), **lower})
        for each in lower:
            each.stop()
            if isinstance(times[each.name], Failure):
                sys.exit(f"{name}, {each.name}: {times[each.name]}")
            self.report.target(
                f"{name} step in {each.name}, times float32's", times[each.name] / times["gradpy"], most=1.15
            )

    def precision_memory(self) -> None:
        half, whole = (self.eager.ask("model_bytes", "resnet", each) for each in ("bfloat16", "float32"))
        self.report.target("resnet's bytes in bfloat16, % of float32's", round(100 * half / whole), most=50)
        whole = self.eager.ask("peak_memory", "gpt", 4)  # at this batch, activations dominate
        for each in models.PRECISIONS[1:]:
            mixed = self.eager.ask("peak_memory", "gpt", 4, each)
            self.report.target(f"gpt step's memory in {each}, % of float32's", 100 * mixed / whole, most=75)

    def growth(self) -> None:
        for each in Contestant("gradpy"), Contestant("compiled"):  # new processes, whose peaks are their own
            device, process = each.ask("growth", "mlp")
            each.stop()
            self.report.target(f"{each.name}: GPU bytes gained in 1,000 steps", device, most=0)
            self.report.target(f"{each.name}: process MiB gained in 1,000 steps", process, most=1)

    def host(self) -> None:
        alone = Contestant("gradpy", LP_NUM_THREADS="0")  # lavapipe then wakes no threads for each dispatch
        times = self.race(dict.fromkeys([alone, self.pytorch], ("small_op",)))
        alone.stop()
        self.report.times("host time of a small op", times)
        self.report.target("host time of a small op, times PyTorch's", times["gradpy"] / times["PyTorch"], most=12)

    def cold_start(self) -> None:
        environment = os.environ | {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        command = [sys.executable, Path(__file__).with_name("first_step.py")]
        seconds = statistics.median(float(subprocess.check_output(command, env=environment)) for _ in range(3))
        self.report.target("seconds from import to the first CNN step, cold", seconds, most=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out tinygrad and torchvulkan")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the workloads whose names match")
    parser.add_argument("--json", type=Path, default="out/benchmark.json", help="default: %(default)s")
    parser.add_argument("--chart", type=Path, help="also draw the training steps into this picture")
    args = parser.parse_args()

    bench = Benchmark([] if args.quick else ["tinygrad", "torchvulkan"])
    work = {name: (bench.kernel, name, each) for name, each in kernels.table(bench.hardware).items()}
    work |= {f"cliff: {name}": (bench.cliff, name) for name in cliffs.table(bench.hardware)}
    work |= {f"maths: {name}": (bench.maths, name) for name in maths.table(bench.hardware)}
    work |= {f"{name} step": (bench.step, name) for name in models.BATCHES}
    work |= {f"{name} memory": (bench.memory, name) for name in models.BATCHES}
    work |= {f"{name} scaling": (bench.scaling, name) for name in ("mlp", "cnn", "gpt")}
    work |= {f"{name} precision": (bench.precision, name) for name in models.BATCHES}
    work |= {"precision bytes": (bench.precision_memory,)}
    work |= {"growth": (bench.growth,), "host": (bench.host,), "cold start": (bench.cold_start,)}
    for name, (run, *arguments) in work.items():
        if re.search(args.only, name):
            run(*arguments)
    if args.chart:
        bench.report.chart(args.chart)
    sys.exit(not bench.report.finish(args.json))


if __name__ == "__main__":
    main()
