"""What scripts ask before they use the device "mps", which is another spelling of "gpu"."""

from gradpy.backends.gpu.runtime.adapters import usable_count

__all__ = ["is_available", "is_built", "is_macos_or_newer"]


def is_available() -> bool:
    """Return whether there is a GPU, of any make."""
    return usable_count() > 0


def is_built() -> bool:
    """Return True: gradpy needs no special build for any GPU."""
    return True


def is_macos_or_newer(major: int, minor: int) -> bool:
    """Return whether there is a GPU. Libraries ask this to learn what "mps" can do, which here no system limits."""
    return is_available()
