"""Renders the Jinja templates in `wgsl/` into kernels."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.records import ROW_BYTES, TEXEL_FORMATS, Kernel
from gradpy.core import dtypes

if TYPE_CHECKING:
    import jinja2


class Block(NamedTuple):
    """Memory as a kernel declares it: an array of units, each of which one access moves."""

    name: str
    words: int  # in a unit
    pages: int = 1
    writable: bool = False
    paired: bool = False  # whether a unit is made of 64-bit integers
    atomic: bool = False
    texture: bool = False

    @property
    def kind(self) -> str:
        return TEXEL_FORMATS[self.words] if self.texture else "storage" if self.writable else "read-only-storage"


class Binding(NamedTuple):
    """How a kernel sees one array. `wgsl/lib/arrays.wgsl` turns this into load and store functions."""

    name: str
    dtype: dtypes.dtype
    type: str  # of an element once it is loaded
    width: int
    writable: bool
    has_offset: bool
    block: Block


class Format(NamedTuple):
    """How a narrow float is stored. `wgsl/lib/narrow.wgsl` turns this into its two conversions."""

    exponent: int  # bits
    fraction: int
    bias: int
    nan: int  # its bits
    overflow: int  # the bits, without the sign, of what is too large: infinity, the largest value, or NaN
    infinite: bool = False


_FORMATS = {
    "float16": Format(5, 10, 15, nan=0x7E00, overflow=0x7C00, infinite=True),
    "bfloat16": Format(8, 7, 127, nan=0x7FC0, overflow=0x7F80, infinite=True),
    "float8_e5m2": Format(5, 2, 15, nan=0x7F, overflow=0x7C, infinite=True),
    "float8_e4m3fn": Format(4, 3, 7, nan=0x7F, overflow=0x7E),
    "float8_e4m3fnuz": Format(4, 3, 8, nan=0x80, overflow=0x80),
    "float8_e5m2fnuz": Format(5, 2, 16, nan=0x80, overflow=0x80),
    "float8_e8m0fnu": Format(8, 0, 127, nan=0xFF, overflow=0xFF),
}


def element_type(dtype: dtypes.dtype) -> str:
    """The WGSL type that holds a value of `dtype` inside a kernel."""
    dtype = dtype._compute
    return f"{'f' if dtype.is_floating_point else 'c' if dtype.is_complex else 'i'}{8 * dtype.itemsize}"


@cache
def _templates() -> jinja2.Environment:
    import jinja2  # only programs that run a kernel pay for the import

    package = Path(__file__).parents[3]
    # A wheel carries wgsl/ inside the package. In a checkout it lies beside it.
    loader = jinja2.FileSystemLoader([package / "wgsl", package.parent / "wgsl"])
    templates = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, auto_reload=False
    )
    templates.globals["numbered"] = lambda name, count: [f"{name}{i}" for i in range(count)]
    return templates


@lru_cache(maxsize=2048)
def kernel(
    limits: Limits,
    name: str,
    template: str,
    constants: tuple[tuple[str, Any], ...],
    blocks: tuple[Block, ...],
    bindings: tuple[Binding, ...],
    fields: tuple[tuple[str, str], ...],
    immediate_bytes: int,
    checks_indices: bool,
    trusted: bool,
) -> Kernel:
    """A template's kernel. With no `immediate_bytes`, its parameters come in a buffer instead."""
    floats = {each.dtype.name for each in bindings if each.dtype._narrow_float}.union(
        dict(constants).get("rounds_to", ())
    )
    stand_ins = [own for own, _ in dict(constants).get("fused", ())]
    seen = bindings
    if sets := dict(constants).get("sets_of_arrays"):  # see `kernels/side_by_side.py`
        seen = tuple(each._replace(name=each.name.removesuffix("_set0")) for each in bindings[: len(bindings) // sets])
    source = (
        _templates()
        .get_template("lib/main.wgsl")
        .render(
            dict(constants),
            template=f"{template}.wgsl",
            limits=limits,
            row_words=ROW_BYTES // 4,
            blocks=blocks,
            declared=bindings,
            arrays={each.name: each for each in (*seen, *stand_ins)},
            fields=fields,
            formats={name: _FORMATS[name] for name in sorted(floats)},
            complex="c64" in (dict(constants).get("type"), *(each.type for each in bindings)),
            immediates=immediate_bytes > 0,
            checks_indices=checks_indices,
        )
    )
    kinds = [block.kind for block in blocks for _ in range(block.pages)]
    extras = ["read-only-storage"] * (not immediate_bytes) + ["storage"] * checks_indices
    return Kernel(name, _without_aliases(source), (*kinds, *extras), immediate_bytes, trusted)


def _without_aliases(source: str) -> str:
    """wgpu's compiler takes an array of an alias and an array of its type for different types."""
    while match := re.search(r"^alias (\w+) = (.+?);", source, re.MULTILINE):
        source = re.sub(rf"\b{match[1]}\b", match[2], source.replace(match[0], ""))
    return source
