"""Where PyTorch defines the storages."""

from gradpy import TypedStorage, UntypedStorage

__all__ = ["TypedStorage", "UntypedStorage"]
