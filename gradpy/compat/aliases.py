"""Makes `torch`, `torchvision` and their submodules import: from a file under `compat/`, or else as gradpy's own."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from gradpy.core import spelling

_ROOTS = {"torch": "gradpy", "torchvision": "gradpy.vision"}

# These packages hold gradpy's internals too. Of their modules, only those that they export or that are named here show.
_GUARDED = {"gradpy": ("_tensor", "overrides"), "gradpy.backends": (), "gradpy.compiler": ()}


def stand_in(root: str) -> None:
    """Replace the module `root`, which is being imported, with the one that stands for it."""
    spelling.follow_pytorch()
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    spec = _own_file(root)
    assert spec and spec.loader
    sys.modules[root] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[root])
    for real, module in list(sys.modules.items()):
        name = root + real.removeprefix(_ROOTS[root])
        if real.startswith(f"{_ROOTS[root]}.") and _is_shown(real) and not _own_file(name):
            _adopt(name, module)


def _adopt(name: str, module: ModuleType) -> None:
    """Prepare one of gradpy's loaded modules for being reached as `name`."""
    parent, _, last = module.__name__.rpartition(".")
    if vars(sys.modules[parent]).get(last, module) is not module:
        sys.modules[name] = module  # or importing it would overwrite the function of that name, such as `weight_norm`
    elif "__path__" in vars(module):
        _import_on_use(name, module, f"module {module.__name__!r} has no attribute '{{}}'")


def _import_on_use(name: str, module: ModuleType, complaint: str) -> None:
    """Make submodules appear as attributes, since scripts count on PyTorch having imported them."""
    own = vars(module).get("__getattr__")

    def find(attribute: str) -> Any:
        if attribute.isidentifier() and not attribute.startswith("__") and _spec(f"{name}.{attribute}"):
            return importlib.import_module(f"{name}.{attribute}")
        if own:
            return own(attribute)
        raise AttributeError(complaint.format(attribute))

    vars(module)["__getattr__"] = find


def _lacking(name: str) -> str:
    return f"gradpy, which stands for PyTorch here, has no {name}"


def _spec(name: str) -> ModuleSpec | None:
    return _own_file(name) or _alias(name)


def _own_file(name: str) -> ModuleSpec | None:
    found = PathFinder.find_spec(name.rpartition(".")[2], [str(Path(__file__).parent.joinpath(*name.split(".")[:-1]))])
    if not (found and found.origin):  # a bare folder has no origin
        return None
    return importlib.util.spec_from_file_location(name, found.origin, loader=_OwnFile(name, found.origin))


def _alias(name: str) -> ModuleSpec | None:
    root, _, rest = name.partition(".")
    real = f"{_ROOTS[root]}.{rest}"
    try:
        exists = _is_shown(real) and importlib.util.find_spec(real)
    except ModuleNotFoundError:  # gradpy has no such parent
        return None
    return ModuleSpec(name, _Alias(real)) if exists else None


def _is_shown(real: str) -> bool:
    """Whether a path in gradpy stays clear of its internals."""
    for package, others in _GUARDED.items():
        if real.startswith(f"{package}."):
            child, names = real.removeprefix(f"{package}.").partition(".")[0], vars(sys.modules[package])
            if child not in others and not (child in names["__all__"] and isinstance(names[child], ModuleType)):
                return False
    return True


class _OwnFile(SourceFileLoader):
    """Runs a file under `compat/`. A name that it lacks raises an error that says so."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module).setdefault("__path__", [])  # so that a missing submodule is reported in the same words
        super().exec_module(module)
        _import_on_use(self.name, module, _lacking(f"{self.name}.{{}}"))


class _Alias(Loader):
    """Gives `torch.nn` the very module `gradpy.nn`, so that no class exists twice."""

    def __init__(self, real: str) -> None:
        self._real = real

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._real)


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root, _, rest = name.partition(".")
        if root not in _ROOTS or not rest:
            return None
        if spec := _spec(name):
            return spec
        raise ModuleNotFoundError(_lacking(name), name=name)  # the next finder would look among gradpy's files


_FINDER = _Finder()
