"""The internal modules in which 0.1.0 defined its functions. Its pickles name them, as for a layer's activation."""

from __future__ import annotations

import sys
import types
from typing import Any

from gradpy.nn import functional
from gradpy.ops import reduction
from gradpy.ops.declare import FUNCTIONS, METHODS

_FUNCTIONAL = """
    averaging bilinear_forms dropouts embeddings grids interpolation margins patches rectifiers regression resampling
    shrinking softmaxes volumes
"""
_OPS = """
    arithmetic contraction conv counting creation host indexing logic matrices ordering pointwise pool products ranks
    rearrange reduction repeating sampling scattering searching special subscript views
"""


def _keep(package: str, modules: str, names: dict[str, Any]) -> None:
    def find(name: str) -> Any:
        if name.startswith("_") or name not in names:
            raise AttributeError(f"{package} has no {name}")
        return names[name]

    for each in modules.split():
        path = f"{package}.{each}"
        vars(sys.modules.setdefault(path, types.ModuleType(path)))["__getattr__"] = find


def keep_old_paths() -> None:
    layers = {name: getattr(functional, name) for name in functional.__all__}
    results = {each.__name__: each for each in (reduction.ValuesAndIndices, reduction.MinAndMax)}
    _keep("gradpy.nn.functional", _FUNCTIONAL, layers)
    _keep("gradpy.ops", _OPS, layers | METHODS | FUNCTIONS | results)
