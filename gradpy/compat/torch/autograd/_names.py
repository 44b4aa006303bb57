"""What libraries ask about the profiler."""

from gradpy.profiler.recording import Recording

__all__ = ["_profiler_enabled"]


def _profiler_enabled() -> bool:
    return Recording.current is not None
