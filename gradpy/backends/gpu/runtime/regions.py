"""Gives a kernel's arrays their bindings, so that no kernel has to think of how many there are.

- Arrays in a buffer that is written share a binding, as Metal and WebGPU let no writable bindings overlap.
- An array larger than a binding gets several, its pages.
- If there are still too few, the smallest arrays are packed into one scratch buffer for the launch.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div


class Operand(NamedTuple):
    """An array that a kernel uses. The kernel counts its addresses from the layout's offset."""

    name: str
    layout: Layout
    width: int = 1  # neighbouring elements moved by one load or store
    writable: bool = False


class Region(NamedTuple):
    """Bytes of one of the launch's buffers, and the operands that lie in them."""

    slot: int
    start: int
    end: int
    writable: bool
    origins: dict[int, int]  # by each operand's slot, the byte of this buffer from which its layout counts

    def pages(self, limits: Limits) -> int:
        return ceil_div(self.end - self.start, limits.binding_bytes)


class Move(NamedTuple):
    """Bytes that go into the scratch buffer before the launch, and come back after it if they are written."""

    slot: int
    start: int
    size: int
    place: int
    writable: bool


def span(limits: Limits, layout: Layout) -> tuple[int, int]:
    """The aligned range of bytes that holds an array."""
    size, step = layout.dtype.itemsize, limits.alignment
    return (
        (layout.offset * size // step * step, ceil_div(layout.end * size, step) * step) if layout.numel else (0, step)
    )


def window(limits: Limits, layout: Layout) -> tuple[int, int]:
    """The bytes to bind. Where it can, that is from the buffer's start, so that every view shares a bind group."""
    start, end = span(limits, layout)
    return (0, limits.binding_bytes) if end <= limits.binding_bytes else (start, end)


def pages(limits: Limits, layout: Layout) -> int:
    """How many bindings an array needs by itself."""
    return Region(0, *window(limits, layout), False, {}).pages(limits)


def arrange(
    limits: Limits, operands: Mapping[int, Operand], owners: Mapping[int, int], room: int, scratch: int
) -> tuple[list[Region], list[Move]]:
    """Fit the operands, by slot, in `room` bindings if that is possible.

    `owners` has for each slot the first with the same buffer. `scratch` is the slot for the scratch buffer.
    """
    written = {owners[slot] for slot, each in operands.items() if each.writable}
    regions = [
        Region(owners[slot], *window(limits, each.layout), owners[slot] in written, {slot: 0})
        for slot, each in operands.items()
    ]
    apart = [each for each in regions if not each.writable] + _joined([each for each in regions if each.writable])
    if needed(limits, apart) <= room:
        return apart, []
    return _packed(limits, operands, _joined(regions), room, scratch)


def needed(limits: Limits, regions: Sequence[Region]) -> int:
    return sum(each.pages(limits) for each in regions)


def _joined(regions: list[Region]) -> list[Region]:
    """With each set of overlapping regions as one."""
    joined: list[Region] = []
    for each in sorted(regions, key=lambda region: region[:2]):
        if joined and joined[-1].slot == each.slot and each.start < joined[-1].end:
            last = joined.pop()
            each = last._replace(end=max(last.end, each.end), origins=last.origins | each.origins)
        joined.append(each)
    return joined


def _packed(
    limits: Limits, operands: Mapping[int, Operand], regions: list[Region], room: int, slot: int
) -> tuple[list[Region], list[Move]]:
    def move_of(region: Region, place: int = 0) -> Move:
        starts, ends = zip(*(span(limits, operands[each].layout) for each in region.origins))
        writable = any(operands[each].writable for each in region.origins)
        return Move(region.slot, min(starts), max(ends) - min(starts), place, writable)

    left = sorted(regions, key=lambda region: -move_of(region).size)
    scratch, moves = Region(slot, 0, 0, False, {}), []
    while needed(limits, [*left, scratch]) > room and left and move_of(left[-1]).size <= limits.binding_bytes:
        region = left.pop()
        moves.append(move := move_of(region, scratch.end))
        origins = scratch.origins | dict.fromkeys(region.origins, move.place - move.start)
        scratch = Region(slot, 0, move.place + move.size, scratch.writable or move.writable, origins)
    return [*left, scratch] if moves else left, moves
