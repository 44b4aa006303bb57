"""Proof that submitted work ran. When Metal's watchdog ends a submit, wgpu reports a success.

Each submit ends by copying a number into its own place in the staging buffer, and each read checks those numbers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._ffi import lib

from gradpy.backends.gpu.runtime.records import Launch

_PLACES = 255
BYTES = 4 * (_PLACES + 1)  # at the start of the staging buffer; the last word is only written


class Receipts:
    def __init__(self, device: Any, staging: Any) -> None:
        self._staging = staging._internal
        self._numbers = device.create_buffer(size=BYTES, usage=wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST)
        device.queue.write_buffer(self._numbers, 0, np.arange(1, _PLACES + 1, dtype=np.uint32))
        self.submitted = self._confirmed = 0

    @property
    def full(self) -> bool:
        """Whether the next submit would overwrite a receipt that has not been checked."""
        return self.submitted - self._confirmed >= _PLACES

    def encode(self, encoder: Any, launches: Sequence[Launch]) -> None:
        copy = lib.wgpuCommandEncoderCopyBufferToBuffer
        if launches:  # a GPU may run a copy early, unless it depends on the kernels
            kernel, _, buffers, windows, *_ = launches[-1]
            result = buffers[windows[kernel.bindings.index("storage")][0]]
            copy(encoder, result.handle._internal, 0, self._staging, BYTES - 4, 4)
        lap, place = divmod(self.submitted, _PLACES)
        copy(encoder, self._numbers._internal, 4 * (lap % _PLACES), self._staging, 4 * place, 4)

    def confirm(self, staged: bytes) -> bool:
        """Whether every submit since the last call ran to its end."""
        found = memoryview(staged)[:BYTES].cast("I")
        for serial in range(self._confirmed, self.submitted):
            if found[serial % _PLACES] != serial // _PLACES % _PLACES + 1:
                return False
        self._confirmed = self.submitted
        return True
