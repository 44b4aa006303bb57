"""`torch.serialization`. Its `save` writes PyTorch's format, where gradpy's own writes safetensors."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.serialization import add_safe_globals, clear_safe_globals, get_safe_globals, load, safe_globals
from gradpy.serialization.checkpoint import File, opened
from gradpy.serialization.location import place
from gradpy.serialization.torch_files import unlisted_names
from gradpy.serialization.torch_writer import save

__all__ = [
    "DEFAULT_PROTOCOL", "add_safe_globals", "clear_safe_globals", "default_restore_location", "get_safe_globals",
    "get_unsafe_globals_in_checkpoint", "load", "safe_globals", "save",
]  # fmt: skip

DEFAULT_PROTOCOL = 2


def default_restore_location(storage: Tensor, location: str) -> Tensor:
    """Move what a `map_location` function is given to the device that a file calls `location`."""
    return place(None, storage, location)


def get_unsafe_globals_in_checkpoint(f: File) -> list[str]:
    """Return the classes and functions in a zip file of PyTorch's that are neither plain values nor allowed."""
    with opened(f) as source:
        return unlisted_names(source)
