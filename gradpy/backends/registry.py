"""Finds the backend behind a device, and chooses the default one."""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
import warnings
from functools import cache
from typing import NoReturn

from gradpy.backends.base import Backend
from gradpy.backends.cpu import CPU
from gradpy.backends.gpu.backend import GpuBackend
from gradpy.backends.gpu.runtime import adapters
from gradpy.backends.meta import META
from gradpy.core import devices

DEFAULT_DEVICE_VARIABLE = "GRADPY_DEFAULT_DEVICE"  # how `gradpy run --default-device` reaches child processes

_HOST_BACKENDS: dict[str, Backend] = {"cpu": CPU, "meta": META}

open_gpus: dict[int, GpuBackend] = {}
_opening = threading.Lock()
_chosen_default: devices.device | None = None
_usual_start = "gpu"
_forbidden = ""  # why this process must not use a GPU


class ForbiddenGpuError(RuntimeError):
    """This process must not use the GPU."""


class _Forbidden:
    """Stands in for the parts of an open backend, and keeps them from being released."""

    def __init__(self, reason: str, parts: object) -> None:
        self._reason, self._parts = reason, parts

    def __getattr__(self, name: str) -> NoReturn:
        raise ForbiddenGpuError(self._reason)


def forbid_gpu(reason: str) -> None:
    """Make every later use of a GPU in this process raise."""
    global _forbidden
    _forbidden = reason
    for gpu in open_gpus.values():
        vars(gpu).update(dict.fromkeys(("driver", "stream", "allocator"), _Forbidden(reason, dict(vars(gpu)))))


def _after_fork() -> None:
    if adapters.available.cache_info().currsize:  # the driver's threads did not survive, so waiting would hang
        forbid_gpu("Cannot use the GPU in a forked process. Start it with the 'spawn' method, or stay on cpu.")
        # So would releasing the device as this process ends, and Mesa's exit handlers would crash.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object([*open_gpus.values(), *adapters.available()]))
        if hasattr(libc := ctypes.CDLL(None), "on_exit"):
            libc.on_exit(libc._exit, None)  # runs before the inherited handlers, and is given the exit status


@atexit.register  # on import, so that it runs after a script's own handlers
def _before_exit() -> None:
    """A driver that is unloaded while it works can crash, and a daemon thread would keep it working."""
    if not _forbidden:
        for gpu in list(open_gpus.values()):
            gpu.stream.shut_out_other_threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def gpu_backend(index: int | None = None) -> GpuBackend:
    """The backend of an adapter, which is opened the first time it is asked for."""
    if _forbidden:
        raise ForbiddenGpuError(_forbidden)
    index = adapters.current_index() if index is None else index
    if index not in open_gpus:
        with _opening:
            if index not in open_gpus:
                open_gpus[index] = GpuBackend(index, adapters.at(index))
    return open_gpus[index]


def backend_for(device: devices.DeviceLike | None) -> Backend:
    """The backend of `device`, or of the default device."""
    if not isinstance(device, devices.device):
        device = get_default_device() if device is None else devices.device(device)
    return _HOST_BACKENDS.get(device.type) or gpu_backend(device.index)


def get_default_device() -> devices.device:
    """Return the device on which new tensors are made."""
    scopes = devices.scopes.get()
    return scopes[-1] if scopes else _chosen_default or _best_device()


def set_default_device(device: devices.DeviceLike | None) -> None:
    """Make new tensors on `device` from now on. None restores the automatic choice."""
    global _chosen_default
    _chosen_default = None if device is None else devices.device(device)


def starts_on_cpu() -> bool:
    """Whether this process has PyTorch's default, with the GPU in reach but used only when asked for."""
    return os.environ.get(DEFAULT_DEVICE_VARIABLE, _usual_start) == "cpu"


def start_on_cpu() -> None:
    """Take PyTorch's default, unless the environment names another, or tensors have already been made."""
    global _usual_start
    if not _best_device.cache_info().currsize:
        _usual_start = "cpu"


@cache
def _best_device() -> devices.device:
    if starts_on_cpu() or adapters.requested() == "cpu":
        return CPU.device
    if not adapters.requested() and not adapters.available():
        warnings.warn(f"{adapters.NO_ADAPTER} Until then, tensors live on cpu.", stacklevel=2)
        return CPU.device
    adapters.current_index()  # refuses a bad GRADPY_DEVICE
    return devices.device("gpu")
