"""Talks to an open wgpu device. No other module does, except the helpers that it imports.

Submitting and reading go straight to wgpu's C layer. Its Python wrappers cost several microseconds a call,
and hand every read to a polling thread.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NoReturn

import wgpu
from wgpu.backends.wgpu_native._api import GPUBindGroup, GPUShaderModule
from wgpu.backends.wgpu_native._api import libf as checked  # raises wgpu's errors instead of logging them
from wgpu.backends.wgpu_native._ffi import ffi, lib

from gradpy.backends.gpu.runtime import compute_passes, receipts
from gradpy.backends.gpu.runtime.records import Bindings, Buffer, Kernel, Launch
from gradpy.backends.gpu.runtime.stopwatch import Stopwatch
from gradpy.backends.gpu.runtime.textures import Textures
from gradpy.backends.gpu.runtime.timing import TimedLaunch
from gradpy.backends.gpu.runtime.waiting import Waiter

_STORAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
_READBACK = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
_STAGING_BYTES = 4 << 20
_LOST = "The GPU was lost, with every tensor on it: {}. Start the program again, from its last checkpoint."


class Driver:
    max_staged = _STAGING_BYTES

    def __init__(self, adapter: Any) -> None:
        features = {"immediates", "subgroup", "shader-int64", "timestamp-query"} & adapter.features
        self._device = adapter.request_device_sync(required_features=sorted(features))
        self._queue = self._device.queue._internal
        self._staging = self._device.create_buffer(size=receipts.BYTES + _STAGING_BYTES + 256, usage=_READBACK)
        self.textures = Textures(self._device)
        metal = adapter.info["backend_type"] == "Metal"
        self._receipts = receipts.Receipts(self._device, self._staging, by_kernel=metal)
        self._waiter = Waiter(self._device, polls=metal)
        self._failure = ""

        self.pipeline = lru_cache(maxsize=2048)(self._compile)
        self.bind_group = lru_cache(maxsize=8192)(self._bind)
        self._layout = lru_cache(maxsize=256)(self._make_layout)
        self._pipeline_layout = lru_cache(maxsize=256)(self._make_pipeline_layout)

    @cached_property
    def stopwatch(self) -> Stopwatch:
        return Stopwatch(self._device, self.textures)

    def create_buffer(self, size: int) -> Any:
        """A new buffer, or None if the device has no room for it."""
        try:
            return self._device.create_buffer(size=size, usage=_STORAGE)
        except (wgpu.GPUOutOfMemoryError, wgpu.GPUValidationError):
            self._raise_if_lost()
            return None

    def _raise_if_lost(self) -> None:
        """Call after a failure. wgpu only logs a loss, and then fails in other words, such as an invalid buffer."""
        if not self._failure:
            try:
                lib.wgpuCommandBufferRelease(self._encode((), ()))  # nothing else can be wrong with no commands
                return
            except wgpu.GPUError:
                self._failure = "its driver was reset, or it was removed"
        raise RuntimeError(_LOST.format(self._failure)) from None

    def _give_up(self) -> NoReturn:
        """No later result could be trusted, so the device counts as lost."""
        self._raise_if_lost()
        self._failure = "it did not finish its work, which a watchdog may have ended"
        raise RuntimeError(_LOST.format(self._failure))

    def _make_layout(self, kinds: tuple[str, ...]) -> Any:
        entries = []
        for binding, kind in enumerate(kinds):
            texture = {"storage_texture": {"access": "read-only", "format": kind}}
            described = {"buffer": {"type": kind}} if kind.endswith("storage") else texture
            entries.append({"binding": binding, "visibility": wgpu.ShaderStage.COMPUTE, **described})
        return self._device.create_bind_group_layout(entries=entries)

    def _make_pipeline_layout(self, kinds: tuple[str, ...], immediate_bytes: int) -> Any:
        """Shared, as wgpu clears the immediates whenever the layout changes between two launches."""
        return self._device.create_pipeline_layout(
            bind_group_layouts=[self._layout(kinds)], immediate_size=immediate_bytes
        )

    def _compile(self, kernel: Kernel) -> Any:
        device = self._device
        try:
            layout = self._pipeline_layout(kernel.bindings, kernel.immediate_bytes)
            module = self._module(kernel)
            stage = {"module": module, "entry_point": "main"}
            return compute_passes.addressed(device.create_compute_pipeline(layout=layout, compute=stage))
        except wgpu.GPUError:
            self._raise_if_lost()
            raise

    def _module(self, kernel: Kernel) -> Any:
        """Only the C layer can leave out the checks, which cost a matrix product a sixth of its instructions."""
        code = ffi.from_buffer(kernel.source.encode())
        source = ffi.new("WGPUShaderSourceWGSL *", [[ffi.NULL, lib.WGPUSType_ShaderSourceWGSL], [code, len(code)]])
        described = ffi.new("WGPUShaderModuleDescriptor *", [ffi.cast("WGPUChainedStruct *", source)])
        if kernel.trusted:
            handle = checked.wgpuDeviceCreateShaderModuleTrusted(self._device._internal, described, 0)
        else:
            handle = checked.wgpuDeviceCreateShaderModule(self._device._internal, described)
        return GPUShaderModule(kernel.name, handle, self._device)

    def _bind(self, bindings: Bindings, buffers: tuple[Buffer, ...]) -> Any:
        kinds, windows = bindings.kinds, bindings.windows
        entries = ffi.new("WGPUBindGroupEntry[]", len(windows))
        for binding, (slot, start, most) in enumerate(windows):
            buffer, entry = buffers[slot], entries[binding]
            entry.binding = binding
            if most:
                entry.buffer, entry.offset, entry.size = buffer.handle._internal, start, min(most, buffer.size - start)
            else:
                entry.textureView = buffer.handle._internal
        layout = self._layout(kinds)  # held, as the cache may keep another thread's
        described = {"layout": layout._internal, "entryCount": len(windows), "entries": entries}
        try:
            group = checked.wgpuDeviceCreateBindGroup(
                self._device._internal, ffi.new("WGPUBindGroupDescriptor *", described)
            )
        except wgpu.GPUError:
            self._raise_if_lost()
            raise
        return compute_passes.addressed(GPUBindGroup("", group, self._device))

    def write(self, buffer: Buffer, start: int, data: Any) -> None:
        """Queue bytes. They land before every launch that has not been submitted yet."""
        target = buffer.handle._internal
        try:
            checked.wgpuQueueWriteBuffer(
                self._queue, target, start, data if type(data) is bytes else ffi.from_buffer(data), len(data)
            )
        except wgpu.GPUError:
            self._raise_if_lost()
            raise

    def submit(self, launches: list[Launch], copies: Sequence[tuple[Buffer, int, int]] = ()) -> int:
        """Run launches in order, then stage (buffer, start, size) ranges for `staged`. Returns a ticket.

        The list is emptied exactly when it has been submitted or refused, so Ctrl-C neither loses nor repeats work.
        """
        try:
            if self._failure:
                self._raise_if_lost()
            if self._receipts.full:
                self.staged(0)
            signs, count = self._receipts.by_kernel, len(launches)
            last = [self._receipts.signing(self.pipeline(receipts.SIGN), self.bind_group)] if signs else []
            commands = self._encode(launches + last, copies)
        except Exception:
            launches.clear()
            self._raise_if_lost()
            raise
        try:
            ticket: int = lib.wgpuQueueSubmitForIndex(self._queue, 1, [commands])
        finally:
            self._receipts.submitted += 1
            launches.clear()
        lib.wgpuCommandBufferRelease(commands)
        self._waiter.watch(ticket, count)
        return ticket

    def _encode(self, launches: Sequence[Launch], copies: Sequence[tuple[Buffer, int, int]]) -> Any:
        encoder = lib.wgpuDeviceCreateCommandEncoder(self._device._internal, ffi.NULL)
        try:
            if launches and type(launches[0]) is TimedLaunch:
                self.stopwatch.encode(encoder, launches)
            else:
                compute_passes.encode(encoder, launches, self.textures)
            self._receipts.encode(encoder)
            at = receipts.BYTES
            for buffer, start, size in copies:
                source = buffer.handle._internal
                lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, source, start, self._staging._internal, at, size)
                at += size
            # Invalid commands raise here. Submitting them would abort the process.
            return checked.wgpuCommandEncoderFinish(encoder, ffi.NULL)
        finally:
            lib.wgpuCommandEncoderRelease(encoder)

    def wait(self, ticket: int) -> None:
        if not self._failure and not self._waiter.for_submit(ticket):
            self._give_up()

    def staged(self, size: int) -> bytes:
        """Wait for the last submit and return the ranges that it staged, joined. Raises if any work did not run."""
        staging, size = self._staging._internal, receipts.BYTES + size
        try:
            if not self._waiter.for_map(staging, size):
                self._give_up()
            data = ffi.buffer(lib.wgpuBufferGetConstMappedRange(staging, 0, size), size)
            ran, ranges = self._receipts.confirm(data), data[receipts.BYTES :]
            lib.wgpuBufferUnmap(staging)
        except BaseException:
            with contextlib.suppress(wgpu.GPUError):  # Ctrl-C may have come before it was mapped, or after
                checked.wgpuBufferUnmap(staging)
            raise
        return ranges if ran else self._give_up()
