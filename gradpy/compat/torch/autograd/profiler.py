"""PyTorch's older profiler, as the newer one."""

from typing import Any

from gradpy import profiler
from gradpy.compat.lacking import declare
from gradpy.profiler import record_function

__all__ = ["profile", "record_function"]

declare(globals(), "EventList emit_itt emit_nvtx")


class profile(profiler.profile):
    """`profiler.profile`, which can be switched off. Kernels are timed whatever the device is said to be."""

    def __init__(self, enabled: bool = True, *, use_cuda: bool = False, use_device: object = None, **options: Any):
        super().__init__(**options)
        self.enabled = enabled

    def start(self) -> None:
        if self.enabled:
            super().start()
