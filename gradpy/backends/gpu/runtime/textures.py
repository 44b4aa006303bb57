"""Scratch textures, through which kernels read their inputs on old versions of lavapipe.

Mesa 22 loads from a storage buffer one lane and one word at a time, but from a storage texture as a vector, at a
tenth of the cost. So a large launch first copies its inputs into textures, which is as fast as `memcpy`.
"""

from __future__ import annotations

from typing import Any

import wgpu
from wgpu.backends.wgpu_native._ffi import ffi, lib

from gradpy.backends.gpu.runtime.records import ROW_BYTES, TEXEL_FORMATS, Buffer, Staging

_USAGE = wgpu.TextureUsage.STORAGE_BINDING | wgpu.TextureUsage.COPY_DST


class Textures:
    """Launches run in order, so they all share one texture for each place among their inputs and size of texel."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._kept: dict[tuple[int, int], Buffer] = {}
        self._source = ffi.new("WGPUTexelCopyBufferInfo *", {"layout": [0, ROW_BYTES, lib.WGPU_COPY_STRIDE_UNDEFINED]})
        self._target = ffi.new("WGPUTexelCopyTextureInfo *", {"aspect": lib.WGPUTextureAspect_All})
        self._extent = ffi.new("WGPUExtent3D *", [0, 0, 1])

    @property
    def nbytes(self) -> int:
        return sum(each.size for each in self._kept.values())

    def get(self, place: int, staging: Staging) -> Buffer:
        """A texture with enough rows. Its view stands where a buffer's handle would."""
        kept = self._kept.get((place, staging.words))
        if kept is None or kept.size < staging.size:
            rows = 1 << max((staging.size - 1) // ROW_BYTES, 15).bit_length()
            size = (ROW_BYTES // 4 // staging.words, rows, 1)
            texture = self._device.create_texture(size=size, format=TEXEL_FORMATS[staging.words], usage=_USAGE)
            kept = self._kept[place, staging.words] = Buffer(texture.create_view(), rows * ROW_BYTES, -1)
        return kept

    def clear(self) -> None:
        self._kept = {}

    def encode(self, encoder: Any, copies: tuple[tuple[Buffer, Staging, Buffer], ...]) -> None:
        source, target, extent = self._source, self._target, self._extent
        for buffer, (_, start, size, words), texture in copies:
            source.buffer, target.texture = buffer.handle._internal, texture.handle.texture._internal
            rows, rest = divmod(min(-(-size // ROW_BYTES) * ROW_BYTES, buffer.size - start), ROW_BYTES)
            for first, count, width in (0, rows, ROW_BYTES), (rows, 1, rest):  # the buffer may end inside a row
                if count and width:
                    source.layout.offset, target.origin.y = start + first * ROW_BYTES, first
                    extent.width, extent.height = width // 4 // words, count
                    lib.wgpuCommandEncoderCopyBufferToTexture(encoder, source, target, extent)
