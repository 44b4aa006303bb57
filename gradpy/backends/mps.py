"""What scripts ask before they use the device "mps", which is another spelling of "gpu"."""

from gradpy.backends.gpu.runtime.adapters import usable_count

__all__ = ["is_available", "is_built"]


def is_available() -> bool:
    """Return whether there is a GPU, of any make."""
    return usable_count() > 0


def is_built() -> bool:
    """Return True: gradpy needs no special build for any GPU."""
    return True
