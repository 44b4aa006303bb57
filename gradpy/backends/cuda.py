"""CUDA's switches, which scripts set. gradpy does not use CUDA, so they change nothing."""

from types import SimpleNamespace

__all__ = ["matmul"]

matmul = SimpleNamespace(allow_tf32=False)
