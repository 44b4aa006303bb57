"""`gradpy tune`: times the matrix product kernels' settings on the adapter in use, and stores the best."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.backends.gpu.backend import GpuBackend
from gradpy.backends.gpu.runtime import adapters, tuned
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.registry import gpu_backend
from gradpy.nn.functional.conv.planes import conv2d
from gradpy.ops.random import randn

_ROUNDS = 5
_CLEAR_WIN = 0.97  # less of a gain than this may be noise, so the default stays

Work = Callable[[], Tensor]


def tune() -> None:
    gpu = gpu_backend()
    print("Tuning", adapters.describe(adapters.at(adapters.current_index())))
    own, software = gpu.limits, gpu.limits.software
    textures = bool(own.texture_bytes)
    candidates = [{"tile": own.tile or own.default_tile, "textures": textures}]
    candidates += [
        {"tile": tile, "textures": textures} for tile in tuned.TILES[software] if tile != candidates[0]["tile"]
    ]
    if software:
        candidates += [{"tile": tile, "textures": not textures} for tile in tuned.TILES[software][:2]]
    try:
        costs = _costs(gpu, [tuned.changed(own, each) for each in candidates], _workloads(gpu))
    finally:
        gpu.limits = own
    for settings, cost in zip(candidates, costs):
        print(f"  {_described(settings):36} {cost:.2f} of the time")
    best = candidates[costs.index(min(costs)) if min(costs) < _CLEAR_WIN else 0]
    tuned.store(tuned.key_of(adapters.at(adapters.current_index())), best)
    print(f"Stored {_described(best)} in {tuned.path()}")


def _described(settings: dict[str, Any]) -> str:
    return "tile " + " x ".join(map(str, settings["tile"])) + ", from textures" * settings["textures"]


def _workloads(gpu: GpuBackend) -> list[Work]:
    size, images = (384, 2) if gpu.limits.software else (2048, 128)
    a, b = (randn(size, size, device=gpu.device) for _ in range(2))
    x, w = randn(images, 64, 32, 32, device=gpu.device), randn(64 if images == 2 else 128, 64, 3, 3, device=gpu.device)
    return [lambda: a @ b, lambda: a @ b.T, lambda: conv2d(x, w, padding=1)]


def _costs(gpu: GpuBackend, candidates: list[Limits], workloads: list[Work]) -> list[float]:
    """Each one's time as a share of the first's, averaged over the workloads. A wrong result costs infinity."""
    shares: list[list[float]] = [[] for _ in candidates]
    for work in workloads:
        gpu.limits = candidates[0]  # the settings in use say what is right
        expected, times = work(), [[] for _ in candidates]  # type: ignore[var-annotated]
        for _ in range(_ROUNDS + 1):  # they take turns, so that a noisy spell hits them all
            for gpu.limits, seen in zip(candidates, times):
                gpu.stream.synchronize()
                start = time.perf_counter()
                results = [work() for _ in range(3)]
                gpu.stream.synchronize()
                elapsed = time.perf_counter() - start
                seen.append(elapsed if results[0].allclose(expected, 1e-3, 1e-2) else float("inf"))
        medians = [statistics.median(seen[1:]) for seen in times]  # the first turn compiles
        for share, median in zip(shares, medians):
            share.append(median / medians[0])
    return [statistics.fmean(each) for each in shares]
