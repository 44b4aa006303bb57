"""Encodes launches. Each takes four calls of wgpu, even in a replayed step.

So these go through ctypes, with their arguments converted beforehand and the GIL kept, which is quicker than cffi.
They only append to a list in wgpu, which reports any error when the encoder is finished.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi, lib

from gradpy.backends.gpu.runtime.records import Launch
from gradpy.backends.gpu.runtime.textures import Textures

_ADDRESS = ffi.typeof("uintptr_t")


def _address(pointer: Any) -> int:
    return int(ffi.cast(_ADDRESS, pointer))


set_pipeline, set_bind_group, set_immediates, dispatch = (
    ctypes.PYFUNCTYPE(None)(_address(getattr(lib, f"wgpuComputePassEncoder{name}")))
    for name in ("SetPipeline", "SetBindGroup", "SetImmediates", "DispatchWorkgroups")
)
_SIZES = [ctypes.c_size_t.from_param(size) for size in range(257)]  # a plain integer is passed as 32 bits


def addressed(wrapper: Any) -> Any:
    """A pipeline or a bind group, made ready for `encode`."""
    wrapper.address = ctypes.c_void_p.from_param(_address(wrapper._internal))
    return wrapper


def encode(encoder: Any, launches: Sequence[Launch], textures: Textures) -> None:
    compute = address = None
    for launch in launches:
        if launch.copies:  # which cannot be inside a pass
            _end(compute)
            compute = address = None
            textures.encode(encoder, launch.copies)
        if address is None:
            compute = lib.wgpuCommandEncoderBeginComputePass(encoder, ffi.NULL)
            address = ctypes.c_void_p.from_param(_address(compute))
        set_pipeline(address, launch.pipeline_at)
        set_bind_group(address, 0, launch.bind_group_at, _SIZES[0], None)
        if params := launch.params:
            set_immediates(address, 0, params, _SIZES[len(params)])
        dispatch(address, launch.groups, 1, 1)
    _end(compute)


def _end(compute: Any) -> None:
    if compute:
        lib.wgpuComputePassEncoderEnd(compute)
        lib.wgpuComputePassEncoderRelease(compute)
