"""Chooses how a matrix product is cut into tiles, and its sum into chunks, from its size."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div

_TINY = 2**16  # multiply-adds, for which a large tile would take longer to compile than it could ever save

# A rough picture of a GPU, by which to compare tiles. Times are in instructions of one thread.
_BUSY_THREADS = 16384  # that keep it busy
_LAUNCH_TIME = 4000
_BYTES_A_TIME = 500


class Side(NamedTuple):
    """An operand, and which way its memory runs: along the summed dimension or across it."""

    layout: Layout
    width: int = 1
    along_k: bool = True
    gathered: bool = False  # whether each element's address takes arithmetic, as in a convolution
    slides: bool = False  # whether its runs come in threes, each a pixel after the last, as in a 3 x 3 convolution


class Size(NamedTuple):
    """`batch` products of an (m, k) and a (k, n) matrix."""

    batch: int
    m: int
    n: int
    k: int


class Tile(NamedTuple):
    kernel: Literal["slabs", "rows", "registers"]  # in `wgsl/lib/gemm_*.wgsl`
    rows: int  # of the outputs that one thread computes
    columns: int
    depth: int  # steps of the sum in one turn of the loop
    down: int  # threads in a workgroup
    across: int
    deep: int = 1
    lanes: int = 1  # threads that share their loads of A

    @property
    def threads(self) -> int:
        return self.down * self.across * self.deep

    def counts(self, size: Size) -> tuple[int, int]:
        """How many tiles lie down and across one result."""
        return ceil_div(size.m, self.rows * self.down), ceil_div(size.n, self.columns * self.across)

    def total(self, size: Size) -> int:
        down, across = self.counts(size)
        return size.batch * down * across

    def blocks(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The lines and steps that one thread loads of A, and of B."""
        if self.kernel != "slabs":
            return (self.rows // self.lanes, self.depth), (self.columns, self.depth)
        a_steps, b_steps = (n * self.depth // 4 // self.threads for n in self.lines)
        return (4, a_steps), (4, b_steps)

    @property
    def lines(self) -> tuple[int, int]:
        return self.rows * self.down, self.columns * self.across


def few_rows(limits: Limits) -> int:
    """Up to this many rows, a product is bound by reading B."""
    return 4 if limits.software else 16


def choose(limits: Limits, size: Size, b: Side, whole: bool = False) -> tuple[Tile, int]:
    """The tile, and the steps of the sum in one chunk. Chunks bound the loop, and give idle cores something to do,
    unless the sum is to stay `whole`."""
    _, m, n, k = size
    most = 1 if whole else 2**30
    floats = b.layout.dtype.is_floating_point
    if limits.software:
        tile = _software_tile(limits, size, b, floats)
        return tile, _chunk(limits, k, min(ceil_div(8, max(tile.total(size), 1)), most), 1024, math.lcm(16, tile.depth))
    if not floats:
        tile = Tile("registers", 4, 2, 4, 1, 64)
    elif m <= few_rows(limits) and n * k >= _TINY and k >= 256 and not b.gathered:
        across, deep = (4, 32) if b.along_k else (16, 16)
        tile = Tile("rows", 1 if m == 1 else 4 if m <= 4 else 8, 4, 4, 1, across, deep)
    else:
        chunks = {_chunk(limits, k, min(2**power, most), 64) for power in range(11)}
        options = [(tile, chunk) for tile in _slab_tiles(limits, size) for chunk in sorted(chunks, reverse=True)]
        return min(options, key=lambda option: _time(size, *option))
    wanted = _BUSY_THREADS // max(tile.total(size) * tile.threads, 1)
    return tile, _chunk(limits, k, min(max(wanted, 1), most), 64 * tile.deep)


def _chunk(limits: Limits, k: int, splits: int, least: int, unit: int = 16) -> int:
    return ceil_div(min(max(ceil_div(k, splits), least), limits.loop), unit) * unit


def _slab_tiles(limits: Limits, size: Size) -> list[Tile]:
    """None needs more than the 256 threads that the smallest GPUs allow."""
    small = Tile("slabs", 4, 4, 8, 8, 8)
    if size.batch * size.m * size.n * size.k < limits.large_work:
        return [small]
    large = Tile("slabs", *(limits.tile or limits.default_tile), 16, 16)
    if 4 * large.depth * (sum(large.lines) + 8) > limits.workgroup_bytes:
        large = large._replace(depth=8)
    if limits.tile:
        return [large, small]
    return [
        large,
        *(Tile("slabs", 8, 8, 8, *team) for team in ((8, 16), (16, 8), (8, 8), (4, 16))),
        Tile("slabs", 4, 4, 16, 4, 16),
        small,
    ]


def _time(size: Size, tile: Tile, chunk: int) -> float:
    splits, results = max(ceil_div(size.k, chunk), 1), tile.rows * tile.columns
    step = results + (tile.rows + tile.columns) / 4 + 8 * sum(tile.lines) / tile.threads
    thread = step * (min(chunk, size.k) + tile.depth) + 4 * results
    adding = (splits > 1) * (_LAUNCH_TIME + 8 * splits * size.batch * size.m * size.n / _BYTES_A_TIME)
    return max(tile.total(size) * splits * tile.threads / _BUSY_THREADS, 1) * thread + adding


def _software_tile(limits: Limits, size: Size, b: Side, floats: bool) -> Tile:
    """Loads are what a software adapter pays for, so take the largest tile that the problem fills."""
    _, m, n, k = size
    lanes = limits.subgroup if floats else 1
    across = lanes if lanes > 1 else 8
    if b.slides:  # the three taps are a thread's columns, or else its steps
        tall = m % 32 == 0 and (m * n * k >= 2**26 if b.along_k else b.width < 8)
        columns, depth = (6, 4) if b.along_k else (max(b.width, 4), 3)
        return Tile("registers", 32 if tall else 16, columns, depth, 1, across, lanes=lanes)
    if m * n * k < _TINY:
        return Tile("registers", max(lanes, 4), 1, 4, 1, across, lanes=lanes)
    if m <= few_rows(limits):  # too few for the lanes to share
        return Tile(
            "registers", 1 if m == 1 else 4, 8 if n >= 128 and b.width > 1 else 2, 4 if b.width == 1 else 8, 1, 8
        )
    most_rows, most_columns, depth = limits.tile or limits.default_tile
    if limits.texture_bytes and not limits.tile and b.width > 1 and n >= 8 * across:  # a load of B is then the cheaper
        most_rows, most_columns = 16, 8
    rows = min((each for each in (32, 16, 8) if each <= most_rows), key=lambda r: ceil_div(m, r) * (r + 12))
    columns = min(min((8, 4, 2, 1), key=lambda c: ceil_div(n, c * across) * (c + 1)), most_columns)
    if b.width == 1:
        columns = min(columns, 4)
    if b.width == 1 or m * n * k < 2**24:  # a deeper turn is faster, but slower to compile
        depth = 4
    if m * n * k < (2**23 if b.width == 1 else 2**21):  # a narrow tile is as fast here, and compiles in half the time
        columns = min(columns, 2)
    return Tile("registers", max(lanes, rows) if lanes > 1 else 8, columns, depth, 1, across, lanes=lanes)
