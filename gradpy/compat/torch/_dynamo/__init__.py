"""The older home of the functions in `compiler`."""

from gradpy.compiler import compile, disable, is_compiling, reset
from gradpy.compiler.module import CompiledModule as OptimizedModule

from ..compiler import allow_in_graph, assume_constant_result

__all__ = ["OptimizedModule", "allow_in_graph", "assume_constant_result", "compile", "disable", "is_compiling", "reset"]


def mark_static_address(t: object, guard: bool = False) -> None:
    """Do nothing, as an input of a replay may be anywhere."""


def mark_dynamic(t: object, index: object, **bounds: object) -> None:
    """Do nothing, as each size gets a plan of its own."""


mark_static = maybe_mark_dynamic = mark_dynamic
