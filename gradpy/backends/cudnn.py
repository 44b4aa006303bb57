"""cuDNN's switches, which scripts set. gradpy does not use cuDNN, so they change nothing."""

__all__ = ["allow_tf32", "benchmark", "deterministic", "enabled", "is_available", "version"]

enabled, benchmark, deterministic, allow_tf32 = True, False, False, True


def is_available() -> bool:
    """Return False."""
    return False


def version() -> None:
    """Return None, as PyTorch does without cuDNN."""
