"""Makes `torch`, `torchvision` and their submodules import as gradpy's."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# The package behind each name, and the version whose behaviour it follows: scripts check that.
_ROOTS = {"torch": ("gradpy", "2.13.0+gradpy"), "torchvision": ("gradpy.vision", "0.28.0+gradpy")}

_ELSEWHERE = {"torch.multiprocessing": "multiprocessing", "torch.optim.adamw": "gradpy.optim.adam"}
_ELSEWHERE |= {f"torch.utils.data._utils{part}": f"gradpy.utils.data{part}" for part in ("", ".collate")}

# Scripts often import these and use them only for an option, so they import, and raise on use.
_HOLLOW: dict[str, dict[str, Any]] = {
    "torch.distributed": {"is_available": lambda: False, "is_initialized": lambda: False},
    "torch.jit": {"is_scripting": lambda: False, "is_tracing": lambda: False},
    "torch.onnx": {},
    "torch.utils.data.distributed": {},
    "torch.utils.model_zoo": {},
    "torch.version": {"cuda": None, "hip": None},
    "torchvision.models": {},
}


def _lacking(name: str) -> str:
    return f"gradpy, which stands for PyTorch here, has no {name}"


def _module(name: str, contents: dict[str, Any]) -> ModuleType:
    """A module whose missing attributes raise an error that names them."""

    def missing(attribute: str) -> Any:
        full = f"{name}.{attribute}"
        if full in _HOLLOW or full in _ELSEWHERE:
            return importlib.import_module(full)
        raise AttributeError(_lacking(full))

    module = ModuleType(name)
    vars(module).update(contents, __getattr__=missing, __path__=[], __spec__=ModuleSpec(name, None, is_package=True))
    return module


def stand_in(root: str) -> None:
    """Replace the module `root`, which is being imported, with gradpy's public names."""
    package, version = _ROOTS[root]
    real = importlib.import_module(package)
    contents = {name: getattr(real, name) for name in real.__all__}
    sys.modules[root] = _module(root, contents | {"__all__": real.__all__, "__version__": version})
    if _SUBMODULES not in sys.meta_path:
        sys.meta_path.insert(0, _SUBMODULES)


class _Submodules(MetaPathFinder, Loader):
    """Gives `torch.nn` the very module `gradpy.nn`, so that no class exists twice."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root, _, rest = name.partition(".")
        if root not in _ROOTS or not rest:
            return None
        real = _ELSEWHERE.get(name, f"{_ROOTS[root][0]}.{rest}")
        if name not in _HOLLOW and not importlib.util.find_spec(real):
            raise ModuleNotFoundError(_lacking(name), name=name)
        return ModuleSpec(name, self, loader_state=real)

    def exec_module(self, module: ModuleType) -> None:
        name, spec = module.__name__, module.__spec__
        assert spec
        hollow = _HOLLOW.get(name)
        sys.modules[name] = importlib.import_module(spec.loader_state) if hollow is None else _module(name, hollow)


_SUBMODULES = _Submodules()
