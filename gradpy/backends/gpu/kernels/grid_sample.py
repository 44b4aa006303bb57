"""Launches `grid_sample`, the gradient of its grid, and the taps from which a scatter makes that of its images."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Sampling
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div


def grid_sample(gpu: Runtime, sampling: Sampling, x: Array, grid: Array, out: Array) -> None:
    teams = ceil_div(x.layout.shape[1], 32 if gpu.limits.software else 8)
    _launch(gpu, "grid_sample", sampling, teams, x=x, grid=grid, out=out)


def grid_sample_grad(gpu: Runtime, sampling: Sampling, grad: Array, x: Array, grid: Array, out: Array) -> None:
    _launch(gpu, "grid_sample_backward", sampling, out.layout.shape[1], grad=grad, x=x, grid=grid, out=out)


def grid_taps(gpu: Runtime, sampling: Sampling, grid: Array, places: Array, weights: Array) -> None:
    _launch(gpu, "grid_taps", sampling, 1, grid=grid, places=places, weights=weights)


def _launch(gpu: Runtime, name: str, sampling: Sampling, teams: int, **arrays: Array) -> None:
    layouts = tuple([(label, each.layout) for label, each in arrays.items()])
    gpu.launch(_plan(gpu.limits, name, sampling, teams, layouts), list(arrays.values()))


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, name: str, sampling: Sampling, teams: int, named: tuple[tuple[str, Layout], ...]
) -> LaunchPlan:
    """Each point's channels are shared among `teams` threads."""
    layouts = dict(named)
    batch, *spread, rank = layouts["grid"].shape
    points, pixels = math.prod(spread), math.prod(sampling.sizes)
    channels = layouts["x"].shape[1] if "x" in layouts else 1
    share = ceil_div(channels, teams)
    sizes = {f"size{axis}": size for axis, size in enumerate(reversed(sampling.sizes))}
    return make_plan(
        limits,
        "grid_sample",
        [Operand(label, each, writable=label in ("out", "places", "weights")) for label, each in named],
        name=name,
        jobs=batch * teams * points,
        constants={"mode": sampling.mode, "padding": sampling.padding, "corners": sampling.corners, "rank": rank},
        params=sizes | {"points": points, "pixels": pixels, "channels": channels, "teams": teams, "share": share},
        work=MEMORY_WORK * batch * points * (channels + teams) * (sampling.taps + 1),
        passes=ceil_div(points * sampling.taps, pixels),
        steps=share,
    )
