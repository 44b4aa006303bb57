"""What files call classes and functions. gradpy's own go by PyTorch's names, in both formats."""

from __future__ import annotations

import importlib
import inspect
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from gradpy._tensor import Tensor
from gradpy.core import spelling
from gradpy.engine.graph import RemovableHandle
from gradpy.nn.modules.adaptive import OutputAndLoss
from gradpy.nn.modules.attention import NonDynamicallyQuantizableLinear
from gradpy.nn.modules.load_hooks import LoadHook
from gradpy.nn.modules.state import IncompatibleKeys
from gradpy.ops.declare import METHODS


@dataclass(frozen=True)
class Name:
    module: str
    name: str  # with dots, if it is inside a class

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"

    def __call__(self, *arguments: Any) -> NoReturn:
        raise TypeError(f"{self} is only a name")  # `pickle` wants a constructor to be callable


_IRREGULAR: dict[Any, Name] = {
    IncompatibleKeys: Name("torch.nn.modules.module", "_IncompatibleKeys"),
    LoadHook: Name("torch.nn.modules.module", "_WrappedHook"),
    NonDynamicallyQuantizableLinear: Name("torch.nn.modules.linear", "NonDynamicallyQuantizableLinear"),
    OutputAndLoss: Name("torch.nn.modules.adaptive", "_ASMoutput"),
    RemovableHandle: Name("torch.utils.hooks", "RemovableHandle"),
}
_FOUND = {name: value for value, name in _IRREGULAR.items()}

# PyTorch's `safe_globals` knows a layer only by the file that defines it. These are gradpy's files, and then PyTorch's.
_SAME_FILES = """
    activation adaptive batchnorm channelshuffle container conv distance dropout flatten fold instancenorm linear loss
    module normalization padding pixelshuffle pooling rnn sparse transformer upsampling
"""
_LAYER_FILES = {each: each for each in _SAME_FILES.split()}
_LAYER_FILES |= {"attention": "activation", "margins": "loss", "parameter_containers": "container", "rnn_cells": "rnn"}
_MOVED_LAYERS = {"ChannelShuffle": "channelshuffle", "LinearCrossEntropyLoss": "loss"}

# Where gradpy exports what PyTorch defines in or under these.
_EXPORTERS = {
    "torch._C._VariableFunctionsClass": "gradpy", "torch.functional": "gradpy", "torch._C._nn": "gradpy.nn.functional",
    "torch.nn.modules": "gradpy.nn", "torch.optim": "gradpy.optim", "torch.utils.data": "gradpy.utils.data",
    "torch.distributions": "gradpy.distributions", "torch.amp": "gradpy.amp",
    "torchvision.transforms.transforms": "gradpy.vision.transforms", "torchvision.datasets": "gradpy.vision.datasets",
}  # fmt: skip
_LIBRARIES = ("nn", "optim", "utils", "distributions", "amp", "special", "linalg", "fft", "vision")


def is_own(value: Any) -> bool:
    """Whether gradpy defines this class or function."""
    return str(getattr(value, "__module__", "")).partition(".")[0] == "gradpy"


def name_of(value: Any) -> Name:
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "?")
    module = getattr(value, "__module__", None) or "__main__"
    with suppress(pickle.PicklingError):  # from Python 3.14, if the name leads nowhere
        module = pickle.whichmodule(value, name)  # type: ignore[attr-defined]
    if not is_own(value):
        return Name(module, name)
    if value in _IRREGULAR:
        return _IRREGULAR[value]
    path = _path_in_pytorch(value, module, name)
    if path is None and METHODS.get(last := value.__name__) is value:
        return Name("torch", f"Tensor.{last}")
    path = path or module
    return Name(path.replace("gradpy.vision", "torchvision", 1).replace("gradpy", "torch", 1), name)


def _path_in_pytorch(value: Any, module: str, name: str) -> str | None:
    package, _, file = module.rpartition(".")
    if package == "gradpy.nn.modules" and file in _LAYER_FILES:
        return f"{package}.{_MOVED_LAYERS.get(name, _LAYER_FILES[file])}"
    if package == "gradpy.optim" and file == name.lower() and name not in ("Adafactor", "Muon"):  # theirs are private
        return module
    parts = module.split(".")
    paths = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
    if module.startswith("gradpy.nn.functional"):
        paths = paths[2:]
    elif module.startswith("gradpy.ops"):
        paths[1:1] = "gradpy.nn.functional", "gradpy.linalg"
    return next((path for path in paths if _inside(sys.modules.get(path), name) is value), None)


def is_findable(value: Any) -> bool:
    """Whether its name leads back to it, which that of a lambda or a local class does not."""
    name = name_of(value)
    return lookup(name) is value or (not is_own(value) and _inside(sys.modules.get(name.module), name.name) is value)


def lookup(name: Name) -> Any:
    """What `name` stands for, or None. Nothing is imported but gradpy's own libraries."""
    root, dot, rest = name.module.partition(".")
    imported = sys.modules.get(name.module)
    if root not in ("torch", "torchvision"):
        return _inside(imported, name.name)
    if name in _FOUND:
        return _FOUND[name]
    if name.module in ("torch._C._special", "torch._C._linalg", "torch._C._fft"):  # as in `special_erf`
        return _inside(_own(f"gradpy.{rest[4:]}"), name.name.partition("_")[2])
    places = [_own(("gradpy" if root == "torch" else "gradpy.vision") + dot + rest)]
    places += [_own(path) for start, path in _EXPORTERS.items() if f"{name.module}.".startswith(f"{start}.")]
    if spelling.package == "torch":  # otherwise a module of that name is PyTorch's own
        places.insert(0 if root == "torchvision" else len(places), imported)
    return next((found for place in places if (found := _inside(place, name.name)) is not None), None)


def _own(path: str) -> Any:
    parts = path.split(".")
    if path not in sys.modules and parts[1] in _LIBRARIES and all(each.isidentifier() for each in parts):
        with suppress(ImportError):
            importlib.import_module(path)
    return sys.modules.get(path)


def _inside(module: Any, name: str) -> Any:
    """Without `getattr`, with which a lazy module would import and a descriptor would run."""
    first, *rest = name.split(".")
    found = getattr(module, "__dict__", {}).get(first)
    for each in rest:
        found = member(found, each) if isinstance(found, type) else None
    return found


def member(kind: type, name: str) -> Any:
    found = inspect.getattr_static(kind, name, None)
    return found.__func__ if isinstance(found, staticmethod) else found


def of_pytorchs_base(module: str, name: str) -> Any:
    """The owners through which PyTorch's pickles reach the functions that it has in native code."""
    if module == "torch._C" and name in ("TensorBase", "_TensorBase"):
        return Tensor
    return Name("torch._C._VariableFunctionsClass", "") if name == "_VariableFunctionsClass" else None
