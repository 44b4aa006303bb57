"""CUDA's switches, which scripts set. gradpy does not use CUDA, so they change nothing."""

from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace

__all__ = [
    "enable_cudnn_sdp", "enable_flash_sdp", "enable_math_sdp", "enable_mem_efficient_sdp", "is_built", "matmul",
    "sdp_kernel",
]  # fmt: skip

matmul = SimpleNamespace(allow_tf32=False)


def is_built() -> bool:
    """Return True: "cuda" needs no special build."""
    return True


def enable_flash_sdp(enabled: bool) -> None:
    """Accept a choice among PyTorch's attention kernels. gradpy has one."""


enable_cudnn_sdp = enable_math_sdp = enable_mem_efficient_sdp = enable_flash_sdp


def sdp_kernel(*choices: bool, **named: bool) -> AbstractContextManager[None]:
    """Return a `with` block that changes nothing."""
    return nullcontext()
