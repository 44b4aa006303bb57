"""`gradpy.compiler`, with the hints for PyTorch's tracer. Capture runs the real Python, so it needs none."""

from typing import Any

from gradpy.compiler import *  # noqa: F403
from gradpy.compiler import __all__ as __all__
from gradpy.compiler import is_compiling

is_dynamo_compiling = is_compiling


def allow_in_graph(fn: Any) -> Any:
    """Return the function."""
    return fn


assume_constant_result = nested_compile_region = allow_in_graph


def is_exporting() -> bool:
    """Return False: there is no `torch.export`."""
    return False


def cudagraph_mark_step_begin() -> None:
    """Do nothing, as a replay never overwrites a result that is kept."""
