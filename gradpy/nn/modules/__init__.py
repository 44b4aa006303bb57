"""The layers and losses as modules, one file a family. `gradpy.nn` exports them."""

from typing import Any

from gradpy import nn


def __getattr__(name: str) -> Any:
    """Scripts also import the classes from here."""
    if name == "__all__":
        return [each for each in nn.__all__ if each[0].isupper()]
    if name[:1].isupper() and name in nn.__all__:
        return getattr(nn, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
