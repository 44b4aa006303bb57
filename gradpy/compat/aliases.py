"""Makes `torch`, `torchvision` and their submodules import: from a file under `compat/`, or else as gradpy's own."""

from __future__ import annotations

import importlib
import importlib.util
import sys
import warnings
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from gradpy.backends import registry
from gradpy.compat.lacking import complaint
from gradpy.core import spelling

_ROOTS = {"torch": "gradpy", "torchvision": "gradpy.vision"}

# These packages hold gradpy's internals too. Of their modules, only those that they export or that are named here show.
_GUARDED = {"gradpy": ("_tensor", "overrides"), "gradpy.backends": (), "gradpy.compiler": ()}

_standing_in: set[str] = set()


def stand_in(root: str, start_on_cpu: bool = False) -> None:
    """Replace the module `root`, which is being imported, with the one that stands for it."""
    if start_on_cpu:
        registry.start_on_cpu()
    spelling.follow_pytorch()
    _standing_in.add(root)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    spec = _own_file(root)
    assert spec
    _run(spec)
    for real, module in list(sys.modules.items()):
        name = root + real.removeprefix(_ROOTS[root])
        if real.startswith(f"{_ROOTS[root]}.") and _is_shown(real) and not _own_file(name):
            _adopt(name, module)


def installed_or_stand_in(root: str, folder: str) -> None:
    """Replace the module `root`, which is being imported from `folder`, with the one that the environment has. If there
    is none that can run on gradpy, stand in for it."""
    spec = PathFinder.find_spec(root, [each for each in sys.path if each != folder])
    if spec and spec.origin:  # a bare folder has none
        try:
            return _run(spec)
        except (ImportError, AttributeError, RuntimeError) as error:
            warnings.warn(f"{_ROOTS[root]} stands for {spec.origin}, which cannot run here: {error}", stacklevel=2)
            for name in [each for each in sys.modules if each.startswith(f"{root}.")]:
                del sys.modules[name]
    stand_in(root)


def _run(spec: ModuleSpec) -> None:
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    assert spec.loader
    spec.loader.exec_module(module)


def _adopt(name: str, module: ModuleType) -> None:
    """Prepare one of gradpy's loaded modules for being reached as `name`."""
    parent, _, last = module.__name__.rpartition(".")
    if vars(sys.modules[parent]).get(last, module) is not module:
        sys.modules[name] = module  # or importing it would overwrite the function of that name, such as `weight_norm`
    elif "__path__" in vars(module):
        _import_on_use(name, module, f"module {module.__name__!r} has no attribute '{{}}'")


def _import_on_use(name: str, module: ModuleType, message: str) -> None:
    """Make submodules appear as attributes, since scripts count on PyTorch having imported them, and with them the
    names in `_names.py`."""
    own = vars(module).get("__getattr__")

    def find(attribute: str) -> Any:
        if attribute.isidentifier() and not attribute.startswith("__"):
            if _spec(f"{name}.{attribute}"):
                return importlib.import_module(f"{name}.{attribute}")
            if _own_file(f"{name}._names") and attribute in (more := importlib.import_module(f"{name}._names")).__all__:
                return getattr(more, attribute)
        if own:
            return own(attribute)
        raise AttributeError(message.format(attribute))

    vars(module)["__getattr__"] = find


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
        _import_on_use(self.name, module, complaint(f"{self.name}.{{}}"))


class _Alias(Loader):
    """Gives `torch.nn` the very module `gradpy.nn`, so that no class exists twice."""

    def __init__(self, real: str) -> None:
        self._real = real

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._real)


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root, _, rest = name.partition(".")
        if root not in _standing_in or not rest:
            return None
        spec = _spec(name)
        if not spec and sys._getframe(2).f_code is not importlib.util.find_spec.__code__:  # a probe wants None
            raise ModuleNotFoundError(complaint(name), name=name)
        return spec


_FINDER = _Finder()
