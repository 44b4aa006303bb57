"""What libraries ask about the profiler."""

__all__ = ["kineto_available"]


def kineto_available() -> bool:
    """Return True: `profiler.profile` works."""
    return True
