"""One open adapter: its memory, its transfers, and the launching of plans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

from gradpy.backends.array import Array, Storage
from gradpy.backends.gpu.runtime import tuned, workers
from gradpy.backends.gpu.runtime.allocator import Allocator
from gradpy.backends.gpu.runtime.binding import BoundPlan, packed
from gradpy.backends.gpu.runtime.limits import TEXTURE_BYTES, Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.records import Buffer, Launch, Staging
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.stream import Stream
from gradpy.core import devices, dtypes
from gradpy.core.layout import Layout, contiguous

_FEW_BYTES = 1 << 16  # which are quicker to copy than to view
_MOST_BINDINGS = 29  # Metal reports 31, but wgpu takes two of them, and a kernel with 30 loses the device


class GpuStorage(Storage):
    __slots__ = ()
    backend: Any

    # Not a Python function: a Ctrl-C that arrived inside one would be printed and ignored.
    __del__ = property(attrgetter("data.give_back"))


def limits_of(adapter: Any) -> Limits:
    reported, software = adapter.limits, adapter.info["adapter_type"] == "CPU"
    return Limits(
        buffer_bytes=reported["max-buffer-size"],
        binding_bytes=1 << min(reported["max-storage-buffer-binding-size"].bit_length() - 1, 31),
        alignment=max(reported["min-storage-buffer-offset-alignment"], 64),  # the widest load is 64 bytes
        bindings=min(reported["max-storage-buffers-per-shader-stage"], _MOST_BINDINGS),
        groups=min(reported["max-compute-workgroups-per-dimension"], 65535),
        int64="shader-int64" in adapter.features,
        software=software,
        subgroup=1,
        workgroup_bytes=reported["max-compute-workgroup-storage-size"],
        trusts=not software,
        submit_work=2**32 if adapter.info["backend_type"] == "Metal" else 2**34,
        cores=min(workers.core_count(), 16),
        texture_bytes=TEXTURE_BYTES if software and adapter.info["description"].startswith("Mesa 22.") else 0,
    )


@lru_cache(maxsize=CACHE_SIZE)
def _copy_plan(limits: Limits, to: int, start: int, size: int) -> LaunchPlan:
    """For bytes that are aligned as a binding's are."""
    target, source = (Layout(dtypes.int32, (size // 4,), (1,), each // 4) for each in (to, start))
    operands = [Operand("out", target, 4, writable=True), Operand("x", source, 4)]
    return make_plan(limits, "copy_words", operands, name="pack", jobs=size // 16, constants={}, params={})


class Runtime:
    def __init__(self, index: int, adapter: Any) -> None:
        from gradpy.backends.gpu.runtime.driver import Driver  # loads wgpu

        self.device = devices.device("gpu", index)
        self.limits = tuned.applied(limits_of(adapter), tuned.key_of(adapter))
        self.driver = Driver(adapter)
        self.stream = Stream(self.driver, self.limits)
        self.allocator = Allocator(self.stream, self.limits.buffer_bytes)
        if self.limits.software:
            workers.spread()
        if self.limits.software and "subgroup" in adapter.features:
            self.limits = replace(self.limits, subgroup=self._measure_subgroup())

    def empty(self, layout: Layout) -> Array:
        """Allocate an array with a dense layout."""
        nbytes = layout.numel * layout.dtype.itemsize
        return Array(GpuStorage(self, self.allocator.take(nbytes), nbytes), layout)  # type: ignore[arg-type]

    def upload(self, values: np.ndarray) -> Array:
        dtype = dtypes.of_numpy(values.dtype)
        array = self.empty(contiguous(dtype, values.shape))
        values = np.asarray(values, dtype._numpy)
        if values.nbytes <= _FEW_BYTES:
            self.stream.write(array.storage.data, values.tobytes() + bytes(-values.nbytes % 4))
        else:
            data = values.ravel().view(np.uint8)
            self.stream.write(array.storage.data, np.pad(data, (0, -data.size % 4)) if data.size % 4 else data)
        return array

    def read(self, array: Array) -> np.ndarray:
        """The values of a contiguous array."""
        dtype, shape, _, offset = array.layout.fields
        size = array.layout.numel * dtype.itemsize
        if not size:
            self.stream.synchronize()  # every read reports a bad index, even that of an empty result
            return np.empty(shape, dtype._numpy)
        skip = offset * dtype.itemsize % 4  # copies move whole words
        data = self.stream.read(array.storage.data, offset * dtype.itemsize - skip, (skip + size + 3) // 4 * 4)
        return np.ndarray(shape, dtype._numpy, data, skip)

    def launch(self, plan: LaunchPlan, arrays: Sequence[Array], scalars: Sequence[dtypes.Scalar] = ()) -> None:
        """Queue a plan on the arrays that its operands stand for."""
        key: list[object] = [plan]
        for each in arrays:
            key.append(each.storage.data)
        known = self.stream.recent.get(tuple(key))  # each training step gets the same buffers
        if known is None:
            return self._launch_anew(plan, arrays, scalars)
        launch, packer = known
        if scalars and not launch.params.startswith(changing := packed(packer, scalars)):
            launch = launch.with_params(changing + launch.params[len(changing) :])
        self.stream.push(launch)

    def _launch_anew(self, plan: LaunchPlan, arrays: Sequence[Array], scalars: Sequence[dtypes.Scalar] = ()) -> None:
        buffers = [each.storage.data for each in arrays]
        key = (plan, *buffers) if len(plan) else ()  # a plan's first launch is often its last
        bound = plan[tuple(map(buffers.index, buffers)) if len(set(buffers)) < len(buffers) else ()]
        if not bound.moves:
            return self._dispatch(bound, buffers, scalars, key)
        scratch = self.empty(contiguous(dtypes.uint8, (bound.moves[-1].place + bound.moves[-1].size,)))
        for slot, start, size, place, _ in bound.moves:
            self.launch(_copy_plan(self.limits, place, start, size), [scratch, arrays[slot]])
        self._dispatch(bound, [*buffers, scratch.storage.data], scalars)
        for slot, start, size, place, written in bound.moves:
            if written:
                self.launch(_copy_plan(self.limits, start, place, size), [arrays[slot], scratch])

    def _dispatch(
        self, bound: BoundPlan, buffers: list[Buffer], scalars: Sequence[Any], key: tuple[Any, ...] = ()
    ) -> None:
        """If the plan is one launch that needs no other memory, that is kept under the `key`."""
        changing = packed(bound.scalars, scalars) if scalars else b""
        for fixed, groups, work in bound.dispatches:
            if not bound.kernel.immediate_bytes:
                spilled = self.upload(np.frombuffer(changing + fixed, np.uint8))
                self.stream.push(self.prepared(bound, [*buffers, spilled.storage.data], b"", groups, work))
                continue
            self.stream.push(launch := self.prepared(bound, buffers, changing + fixed, groups, work))
            if key and len(bound.dispatches) == 1 and not bound.staged:
                self.stream.remember(key, launch, bound.scalars)

    def prepared(self, bound: BoundPlan, buffers: list[Buffer], params: bytes, groups: int, work: int) -> Launch:
        kernel, bindings, _, _, checks_indices, staged, _ = bound
        driver, copies = self.driver, ()
        if staged:
            buffers, copies = self._staged(buffers, staged)
        used = (*buffers, self.stream.fault) if checks_indices else tuple(buffers)
        group = driver.bind_group(bindings, used)
        return Launch(kernel, driver.pipeline(kernel), group, used, params, groups, work, copies)

    def _staged(self, buffers: list[Buffer], staged: tuple[Staging, ...]) -> tuple[list[Buffer], tuple[Any, ...]]:
        """The buffers with textures in the place of some, and the copies that fill those."""
        textures = {each.slot: self.driver.textures.get(place, each) for place, each in enumerate(staged)}
        copies = tuple([(buffers[each.slot], each, textures[each.slot]) for each in staged])
        return [textures.get(slot, each) for slot, each in enumerate(buffers)], copies

    def _measure_subgroup(self) -> int:
        """The adapter only reports a range. The software matmul is written for 4, 8 or 16 lanes."""
        out = self.empty(contiguous(dtypes.int32, ()))
        operands = [Operand("out", out.layout, writable=True)]
        self.launch(make_plan(self.limits, "subgroup_size", operands, jobs=1, constants={}, params={}), [out])
        size = int(self.read(out))
        return size if size in (4, 8, 16) else 1
