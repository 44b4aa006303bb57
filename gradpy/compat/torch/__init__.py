"""`torch` itself: gradpy's public names, and the few that only PyTorch's scripts need."""

import builtins as _builtins
import os as _os
import sys as _sys
from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from gradpy import *
from gradpy import Tensor, accelerator, contiguous_format, cuda, device, distributions, dtype, tensor
from gradpy import __all__ as __all__
from gradpy.compat.assertions import *
from gradpy.compat.foreach import FUNCTIONS as _FOREACH
from gradpy.compat.lacking import declare as _declare
from gradpy.compat.version import TORCH as _VERSION

__version__ = _VERSION

# For a model on a GPU, transformers would download native kernels, which only the real PyTorch can load.
_os.environ.setdefault("USE_HUB_KERNELS", "NO")

torch = _sys.modules[__name__]
Stream = cuda.Stream
legacy_contiguous_format = contiguous_format

globals().update(_FOREACH)
for _name in "backends", "compiler", "hub", "onnx", "serialization":  # these take the place of gradpy's
    _import_module(f".{_name}", __name__)
save = _import_module(".serialization", __name__).save
ScriptModule = _import_module(".jit", __name__).ScriptModule

_declare(
    globals(),
    "PyTorchFileReader SymBool SymFloat SymInt qint8 qint32 quint8 quint2x4 quint4x2 quantize_per_channel "
    "quantize_per_tensor",
)


class Event(cuda.Event):
    """An event for any kind of device."""

    def __init__(self, device: object = None, **options: _builtins.bool) -> None:
        super().__init__(**options)


def _sample_dirichlet(concentration: Tensor) -> Tensor:
    return distributions.Dirichlet(concentration).sample()


def _shape_as_tensor(input: Tensor) -> Tensor:
    return tensor(input.shape, device="cpu")


def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: _builtins.int, input_dtype: dtype) -> Tensor:
    return (output * (grad_output - (grad_output * output).sum(dim, True))).to(input_dtype)


def get_device_module(of: device | str | None = None) -> _ModuleType:
    """Return `torch.cuda`, `torch.mps` or `torch.cpu`, for a device or else for the accelerator."""
    kind = device(of or accelerator.current_accelerator() or "cpu").type
    if kind == "meta":
        raise RuntimeError("Device 'meta' does not have a corresponding module registered as 'torch.meta'")
    return getattr(torch, str(kind))


def typename(obj: object) -> str:
    """Return a tensor's type, such as "torch.FloatTensor", or else the name of an object's class."""
    return obj.type() if isinstance(obj, Tensor) else type(obj).__qualname__
