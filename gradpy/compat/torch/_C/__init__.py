"""The parts of PyTorch's native module that tensor subclasses and libraries use."""

import enum

from gradpy import Generator, Size, accelerator, device
from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import DisableTorchFunction, DisableTorchFunctionSubclass, not_overridden
from gradpy.compat.lacking import declare

__all__ = [
    "DisableTorchFunction", "DisableTorchFunctionSubclass", "Generator", "Size", "TensorBase", "_TensorBase",
    "_TensorMeta", "_disabled_torch_function_impl", "device",
]  # fmt: skip

TensorBase = _TensorBase = Tensor
_TensorMeta = type(Tensor)
_disabled_torch_function_impl = not_overridden

declare(globals(), "Graph ScriptFunction ScriptModule Value")


# torchvision names these on import, for rules that only its native ops need.
DispatchKey = enum.Enum("DispatchKey", "AutocastCPU AutocastCUDA AutocastXPU")


def DispatchKeySet(key: DispatchKey) -> frozenset[DispatchKey]:
    return frozenset([key])


def _get_accelerator() -> device:
    return accelerator.current_accelerator() or device("cpu")


def _get_tracing_state() -> None:
    """Return None, as TorchScript never traces."""


def _log_api_usage_once(event: str) -> None:
    """Do nothing: gradpy reports to nobody."""
