"""Lists the machine's adapters, best first, and picks the one to use."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from functools import cache
from typing import Any

from gradpy.backends.gpu.runtime.loading import load_wgpu
from gradpy.core import devices

NO_ADAPTER = (
    "gradpy found no GPU adapter. Install your GPU's Vulkan driver; on Debian and Ubuntu, "
    "`sudo apt-get install mesa-vulkan-drivers` covers AMD, Intel and a software fallback."
)

_KINDS = ["DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU"]
_APIS = ["Vulkan", "Metal", "D3D12"]


@cache
def available() -> list[Any]:
    """Hardware comes before software. Each GPU is listed once, under the first API that reaches it."""
    if sys.platform == "linux":
        os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())  # or Mesa prints an error
    return one_for_each(ranked(load_wgpu().gpu.enumerate_adapters_sync()), _number("LOCAL_WORLD_SIZE"))


def ranked(adapters: list[Any]) -> list[Any]:
    usable = [a for a in adapters if a.info["backend_type"] in _APIS and "immediates" in a.features]
    usable.sort(key=lambda a: (_KINDS.index(a.info["adapter_type"]), _APIS.index(a.info["backend_type"])))
    api_of: dict[tuple[int, int], str] = {}
    return [
        a
        for a in usable
        if api_of.setdefault((a.info["vendor_id"], a.info["device_id"]), a.info["backend_type"])
        == a.info["backend_type"]
    ]


def one_for_each(adapters: list[Any], ranks: int) -> list[Any]:
    """Repeat the GPUs until each rank on this machine has an entry, as scripts expect `gpu:{LOCAL_RANK}` to exist.

    Ranks share hardware rather than use software, since the slowest sets the pace for all.
    """
    best = [a for a in adapters if a.info["adapter_type"] != "CPU"] or adapters
    if not best or ranks <= len(best):
        return adapters
    return [best[rank % len(best)] for rank in range(ranks)] + adapters[len(best) :]


def _number(variable: str) -> int:
    """One of the variables that `gradpy.distributed` sets in a rank, or 0."""
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0


def describe(adapter: Any) -> str:
    info = adapter.info
    kind = "software" if info["adapter_type"] == "CPU" else "hardware"
    return f"{info['device']} [{info['backend_type']}, {kind}]"


def requested() -> str:
    """The value of `GRADPY_DEVICE`: cpu, an adapter's number, or part of its name."""
    return os.environ.get("GRADPY_DEVICE", "").strip().lower()


def usable_count() -> int:
    return 0 if requested() == "cpu" else len(available())


def at(index: int) -> Any:
    if not available():
        raise RuntimeError(NO_ADAPTER)
    if index >= len(available()):
        raise RuntimeError(f"There is no gpu:{index}. {_choices()}")
    return available()[index]


def current_index() -> int:
    """The adapter that a bare "gpu" means."""
    _choose_first()
    return devices.current_gpu


def choose(index: int) -> None:
    _choose_first()
    at(index)
    devices.current_gpu = index


@cache
def _choose_first() -> None:
    at(0)
    wanted = requested()
    if wanted in ("", "cpu", "gpu", "cuda", "mps"):
        matches = list(range(len(available())))
    elif number := re.fullmatch(r"(?:gpu:|cuda:)?([0-9]+)", wanted):
        matches = [index for index in range(len(available())) if index == int(number[1])]
    else:
        matches = [index for index, adapter in enumerate(available()) if wanted in describe(adapter).lower()]
    if not matches:
        raise RuntimeError(f"GRADPY_DEVICE={wanted!r} matches no adapter. {_choices()}")
    devices.current_gpu = matches[_number("LOCAL_RANK") % len(matches)]


def _choices() -> str:
    return "This machine has " + "; ".join(f"gpu:{i} {describe(a)}" for i, a in enumerate(available())) + "."
