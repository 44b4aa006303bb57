"""Signal processing."""

from gradpy.signal import windows

__all__ = ["windows"]
