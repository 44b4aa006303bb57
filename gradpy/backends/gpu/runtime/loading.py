"""Loads wgpu. That takes a good part of a second, which programs that stay on cpu never pay."""

from __future__ import annotations

import contextlib
from typing import Any


def load_wgpu() -> Any:
    """cffi parses all of wgpu's type names again for each type that is first used, which would add another second.

    Nearly all are a pointer to a struct that it already knows, so those are looked up instead.
    """
    import wgpu
    from cffi import model
    from wgpu.backends.wgpu_native._ffi import ffi
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    declared, parse = ffi._parser._declarations, ffi._parser.parse_type

    def find(text: str) -> Any:
        known = declared.get(f"typedef {text.removesuffix(' *')}")
        return parse(text) if not known else model.PointerType(known[0]) if text.endswith(" *") else known[0]

    ffi._parser.parse_type = find
    # Merely starting the OpenGL back end has crashed programs.
    with contextlib.suppress(RuntimeError):  # the program has started wgpu itself
        set_instance_extras(backends=["Vulkan", "Metal", "DX12"])
    return wgpu
