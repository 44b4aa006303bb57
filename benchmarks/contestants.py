"""Runs each library in its own process, so that one that crashes, hangs or keeps threads spinning harms no other."""

import contextlib
import importlib
import multiprocessing
import os
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import cliffs
import kernels
import maths
import memory
import models
import numpy as np

from gradpy.check import peak

ROUNDS, ROUND_SECONDS, PATIENCE = 5, 0.2, 150
TOLERANCE = 2e-3  # of the largest value
SLOW = 2  # seconds; work that takes longer is timed only twice


class Worker:
    """The other end of a `Contestant`."""

    def __init__(self, name: str) -> None:
        self.name, self.device = name, "gpu"
        self.clock = getattr(time, os.environ.get("BENCHMARK_CLOCK", "perf_counter"))
        if name == "tinygrad":
            self.lib = importlib.import_module("tinygrad_peer")
        elif name in ("PyTorch", "torchvulkan"):
            self.lib = importlib.import_module("torch")
            self.lib.backends.cudnn.allow_tf32 = False
            self.device = "cuda" if self.lib.cuda.is_available() else "cpu"
            if name == "torchvulkan":
                importlib.import_module(name)
                self.device = "vulkan"
        else:  # under any other name
            self.lib = importlib.import_module("gradpy")

    def step(self, name: str, scale: int = 1, precision: str = "") -> list[float]:
        """Like the next three, sets up the work to time. Returns values that show whether it is right."""
        self.wait, self.count = float, 1
        if self.name == "tinygrad":
            self.work = self.lib.training_step(name)
        else:
            self.work = models.training_step(self.lib, self.device, name, self.name == "compiled", scale, precision)
        return [self.work() for _ in range(2 if self.name == "torchvulkan" else 3)]  # the third is a first replay

    def kernel(self, name: str, hardware: bool) -> np.ndarray:
        workload = (kernels.table(hardware) | cliffs.table(hardware) | maths.table(hardware))[name]
        if self.name == "tinygrad":
            work = self.lib.kernel(workload)
        else:
            work = workload.make(self.lib, *(self.lib.from_numpy(each).to(self.device) for each in workload.inputs()))
        result = self._queued(work, 20 if hardware else 1)
        values = (result if self.name == "tinygrad" else result.cpu()).numpy().ravel()
        return values[:: len(values) // 4099 + 1]

    def small_op(self) -> np.ndarray:
        x = self.lib.ones(16, device=self.device)
        return self._queued(lambda: x + x, 1000).to("cpu").numpy()

    def limit(self, name: str, hardware: bool) -> float:
        workload = getattr(peak, name)(32768 if hardware else {"fma": 128, "copy": 4096}[name])
        self.work, self.count = workload.queue, 40 if hardware and name == "copy" else 1
        self.wait = lambda _: self.lib.accelerator.synchronize()
        self.wait(self.work())
        return workload.flops or workload.nbytes

    def _queued(self, work: Callable[[], Any], count: int) -> Any:
        self.work, self.count = work, count
        self.wait = lambda result: result[(0,) * result.ndim].item()
        return [work() for _ in range(3)][-1]

    def round(self) -> list[float]:
        times, end = [], time.perf_counter() + ROUND_SECONDS
        while time.perf_counter() < end:
            start = self.clock()
            for _ in range(self.count - 1):
                self.work()
            self.wait(self.work())
            times.append((self.clock() - start) / self.count)
        return times

    def peak_memory(self, name: str, scale: int = 1, precision: str = "") -> int:
        self.work = None
        return memory.peak(
            self.lib,
            lambda: models.training_step(self.lib, self.device, name, self.name == "compiled", scale, precision),
        )

    def model_bytes(self, name: str, dtype: str) -> int:
        return memory.held(lambda: models.build(self.lib, name).to(getattr(self.lib, dtype)))

    def scratch(self) -> int:
        return memory.scratch()

    def growth(self, name: str) -> tuple[int, float]:
        return memory.growth(models.training_step(self.lib, self.device, name, self.name == "compiled"))


def _serve(name: str, environment: dict[str, str], pipe: Any) -> None:
    os.environ.update(environment)
    warnings.simplefilter("ignore")
    worker = None
    with contextlib.suppress(EOFError):
        while request := pipe.recv():
            try:
                worker = worker or Worker(name)
                pipe.send(getattr(worker, request[0])(*request[1:]))
            except Exception as error:
                pipe.send(Failure("missing" if worker is None else "fails", f"{type(error).__name__}: {error}"))


class Failure(Exception):
    """A word for the table, and the details."""


class Contestant:
    def __init__(self, name: str, **environment: str) -> None:
        self.name, self._environment, self._process = name, environment, None

    def ask(self, *request: Any) -> Any:
        if not self._process:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(self.name, self._environment, theirs), daemon=True)
            self._process.start()
            theirs.close()
        self._pipe.send(request)
        try:
            if not self._pipe.poll(PATIENCE):
                self.stop()
                raise Failure("too slow", f"no answer in {PATIENCE} s")
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            self.stop()
            raise Failure("crashes", "its process died") from None
        if isinstance(answer, Failure):
            raise answer
        return answer

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process = None


def race(requests: dict[Contestant, tuple[Any, ...]]) -> dict[str, float | Failure]:
    """Each one's median time, if its result is PyTorch's. They take turns, so that a noisy spell hits them all."""
    results: dict[str, Any] = {}
    for each, request in requests.items():
        try:
            results[each.name] = each.ask(*request)
        except Failure as failure:
            results[each.name] = failure
    checked = [each.name for each, request in requests.items() if request[0] != "limit"]
    expected = results.get("PyTorch")
    if isinstance(expected, Failure):
        raise expected
    for name in checked if expected is not None else ():
        if not isinstance(results[name], Failure):
            error = np.abs(np.subtract(results[name], expected[: len(results[name])])).max() / np.abs(expected).max()
            results[name] = results[name] if error < TOLERANCE else Failure("wrong", f"off by {error:.1e}")
    times: dict[Contestant, list[float]] = {
        each: [] for each in requests if not isinstance(results[each.name], Failure)
    }
    for _ in range(ROUNDS):
        for each, seen in list(times.items()):
            if len(seen) < 2 or min(seen) < SLOW:
                time.sleep(0.03)  # lets the last one's threads stop spinning
                try:
                    seen += each.ask("round")
                except Failure as failure:
                    results[each.name] = failure
                    del times[each]
    return results | {each.name: statistics.median(seen) for each, seen in times.items()}
