"""What a profile can watch."""

from __future__ import annotations

from enum import Enum

from gradpy import accelerator

__all__ = ["ProfilerActivity", "supported_activities"]


class ProfilerActivity(Enum):
    """`CPU` is the `record_function` ranges. `GPU` is the kernels, and `CUDA` is another name for it."""

    CPU = 0
    GPU = 2
    CUDA = 2


def supported_activities() -> set[ProfilerActivity]:
    """Return the activities that this machine has."""
    return set(ProfilerActivity) if accelerator.is_available() else {ProfilerActivity.CPU}
