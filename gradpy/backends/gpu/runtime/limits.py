"""What an adapter can do, and which kind of kernel suits it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Limits:
    """Plans depend on the adapter only through these. Tests lower them to reach rare paths on small inputs."""

    buffer_bytes: int  # the largest tensor
    binding_bytes: int  # the most of a buffer that one binding shows; a power of two
    alignment: int  # of the start of a binding, in bytes
    bindings: int  # storage bindings in one kernel
    groups: int  # workgroups in one dispatch
    int64: bool  # whether it has 64-bit integers; if not, kernels carry them in two words
    software: bool  # whether the adapter is a processor running invocations as SIMD lanes
    subgroup: int  # lanes that can share a load in the software kernels; 1 if they cannot
    immediate_bytes: int = 128
    workgroup_bytes: int = 2**14
    trusts: bool = False  # whether a kernel whose addresses all come from shapes runs without bounds checks

    # The rows and columns of a large product that one thread computes, and the steps that it takes at a time.
    # Only `gradpy tune` sets it.
    tile: tuple[int, int, int] | None = None

    # Where textures are faster to read than buffers: the most bytes of an input to copy into one, and the least
    # work of a launch that makes up for the copying.
    texture_bytes: int = 0
    texture_work: int = 2**19
    cores: int = 1  # that run a software adapter's kernels

    # On hardware, less work than this gets a small kernel, as a large one's compiling would never be won back.
    large_work: int = 2**24

    # Mesa 22.3 silently ends a shader's loops after 65,535 iterations in all. No loop is longer than this.
    loop: int = 8192

    # Drivers reset a GPU that is busy with one submit for 2 s, and Metal's may after a few hundred ms. Work counts
    # multiply-adds. A launch has at least `STEP_WORK` for each step that one thread must take after another.
    submit_work: int = 2**34

    @property
    def widest(self) -> int:
        """The most elements to move in one load. lavapipe pays per component, so it moves 64-bit pairs."""
        return 8 if self.software and self.int64 else 4

    @property
    def default_tile(self) -> tuple[int, int, int]:
        """Loads from textures are cheap enough for a smaller tile, which compiles in a third of the time."""
        return (8, 8, 16) if not self.software else (32, 4, 4) if self.texture_bytes else (32, 8, 8)


MEMORY_WORK = 32  # of an element that is read or written
STEP_WORK = 2**17  # of about a microsecond, in which a thread waits for memory and the rest of the chip may idle
TEXTURE_BYTES = 2**26
