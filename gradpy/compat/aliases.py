"""Makes `torch`, `torchvision` and their submodules import as gradpy's."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from gradpy.compat import foreach, sparse
from gradpy.compat.paths import ATTACHED, EARLY, ELSEWHERE, HOLLOW
from gradpy.compat.version import Version

# The package behind each name, and the version whose behaviour it follows: scripts check that.
_ROOTS = {"torch": ("gradpy", "2.13.0+gradpy"), "torchvision": ("gradpy.vision", "0.28.0+gradpy")}


def _lacking(name: str) -> str:
    return f"gradpy, which stands for PyTorch here, has no {name}"


def _module(name: str, contents: dict[str, Any]) -> ModuleType:
    """A module whose missing attributes raise an error that names them."""

    def missing(attribute: str) -> Any:
        full = f"{name}.{attribute}"
        if full in HOLLOW or full in ELSEWHERE:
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
    if root == "torch":
        contents |= foreach.FUNCTIONS | sparse.FUNCTIONS
        sys.modules.update({name: importlib.import_module(target) for name, target in EARLY.items()})
    sys.modules[root] = _module(root, contents | {"__all__": real.__all__, "__version__": Version(version)})
    if _SUBMODULES not in sys.meta_path:
        sys.meta_path.insert(0, _SUBMODULES)
    for name in ATTACHED if root == "torch" else ():
        importlib.import_module(name)


class _Submodules(MetaPathFinder, Loader):
    """Gives `torch.nn` the very module `gradpy.nn`, so that no class exists twice."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root, _, rest = name.partition(".")
        if root not in _ROOTS or not rest:
            return None
        real = ELSEWHERE.get(name, f"{_ROOTS[root][0]}.{rest}")
        if name not in HOLLOW and not importlib.util.find_spec(real):
            raise ModuleNotFoundError(_lacking(name), name=name)
        return ModuleSpec(name, self, loader_state=real)

    def exec_module(self, module: ModuleType) -> None:
        name, spec = module.__name__, module.__spec__
        assert spec
        hollow = HOLLOW.get(name)
        sys.modules[name] = importlib.import_module(spec.loader_state) if hollow is None else _module(name, hollow)


_SUBMODULES = _Submodules()
