"""Where libraries look for the class of a compiled module."""

from gradpy.compiler.module import CompiledModule as OptimizedModule

__all__ = ["OptimizedModule", "is_dynamo_supported"]


def is_dynamo_supported() -> bool:
    """Return True: `compile` works on every Python that gradpy does."""
    return True
