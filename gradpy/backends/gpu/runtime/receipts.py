"""Proof that submitted work ran. When Metal's watchdog ends some kernels, wgpu reports a success.

Each submit ends by copying its number into its own place in the staging buffer, and each read checks those numbers.
Metal may go on with a copy after the kernels before it have failed, so there a last kernel writes the number first.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._ffi import lib

from gradpy.backends.gpu.runtime.records import Bindings, Buffer, Kernel, Launch

_PLACES, _NUMBERS = 255, 256  # they differ, so that a place does not get the number that it already has
BYTES = 4 * _NUMBERS  # at the start of the staging buffer

_SIGN_SOURCE = """
@group(0) @binding(0) var<storage, read_write> signed_number: u32;
var<immediate> number: u32;
@compute @workgroup_size(1) fn main() { signed_number = number; }
"""
SIGN = Kernel("receipt", _SIGN_SOURCE, ("storage",), 4)
_BINDINGS = Bindings(SIGN.bindings, ((0, 0, 4),))


class Receipts:
    def __init__(self, device: Any, staging: Any, by_kernel: bool) -> None:
        usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
        self._staging, self._numbers = (
            staging._internal,
            Buffer(device.create_buffer(size=BYTES, usage=usage), BYTES, -1),
        )
        if not by_kernel:
            device.queue.write_buffer(self._numbers.handle, 0, np.arange(1, _NUMBERS + 1, dtype=np.uint32))
        self.by_kernel = by_kernel
        self.submitted = self._confirmed = 0

    @property
    def full(self) -> bool:
        """Whether the next submit would overwrite a receipt that has not been checked."""
        return self.submitted - self._confirmed >= _PLACES

    def signing(self, pipeline: Any, bind: Callable[..., Any]) -> Launch:
        """The last launch of the next submit."""
        number, buffers = (self.submitted % _NUMBERS + 1).to_bytes(4, "little"), (self._numbers,)
        return Launch(SIGN, pipeline, bind(_BINDINGS, buffers), buffers, number, 1)

    def encode(self, encoder: Any) -> None:
        start, place = 0 if self.by_kernel else self.submitted % _NUMBERS, self.submitted % _PLACES
        numbers = self._numbers.handle._internal
        lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, numbers, 4 * start, self._staging, 4 * place, 4)

    def confirm(self, staged: bytes) -> bool:
        """Whether every submit since the last call ran to its end."""
        found = memoryview(staged)[:BYTES].cast("I")
        for serial in range(self._confirmed, self.submitted):
            if found[serial % _PLACES] != serial % _NUMBERS + 1:
                return False
        self._confirmed = self.submitted
        return True
