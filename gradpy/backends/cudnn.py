"""cuDNN's switches, which scripts set. gradpy does not use cuDNN, so they change nothing."""

from contextlib import AbstractContextManager, nullcontext

__all__ = ["allow_tf32", "benchmark", "deterministic", "enabled", "flags", "is_available", "version"]

enabled, benchmark, deterministic, allow_tf32 = True, False, False, True


def is_available() -> bool:
    """Return False."""
    return False


def version() -> None:
    """Return None, as PyTorch does without cuDNN."""


def flags(*settings: object, **named: object) -> AbstractContextManager[None]:
    """Return a `with` block that changes nothing."""
    return nullcontext()
