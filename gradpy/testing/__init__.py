"""Tools for tests. `gradpy.testing.strategies` needs Hypothesis, so it is imported only when it is used."""

import importlib
from types import ModuleType

from gradpy.testing.comparison import assert_close

__all__ = ["assert_close"]


def __getattr__(name: str) -> ModuleType:
    if name != "strategies":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.strategies")
