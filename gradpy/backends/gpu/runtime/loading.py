"""Loads wgpu. That takes a good part of a second, which programs that stay on cpu never pay."""

from __future__ import annotations

import contextlib
import re
from typing import Any


def load_wgpu() -> Any:
    """cffi parses all of wgpu's type names again for each type that is first used, which would add two seconds.

    So each is given to a parser that knows only the names in it.
    """
    import wgpu
    from cffi.cparser import Parser
    from wgpu.backends.wgpu_native._ffi import ffi
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    declared = ffi._parser._declarations

    def parse(text: str) -> Any:
        keys = (f"{kind} {word}" for word in re.findall(r"\w+", text) for kind in ("typedef", "struct", "enum"))
        parser = Parser()
        parser._declarations = {key: declared[key] for key in keys if key in declared}
        return parser.parse_type(text)

    ffi._parser.parse_type = parse
    # Merely starting the OpenGL back end has crashed programs.
    with contextlib.suppress(RuntimeError):  # the program has started wgpu itself
        set_instance_extras(backends=["Vulkan", "Metal", "DX12"])
    return wgpu
