"""`gradpy.compiler`, with the hints for PyTorch's tracer. Capture runs the real Python, so it needs none."""

from typing import Any

from gradpy.compiler import *  # noqa: F403
from gradpy.compiler import __all__ as __all__
from gradpy.compiler import is_compiling as _is_recording
from gradpy.onnx import is_in_onnx_export


def is_compiling() -> bool:  # type: ignore[no-redef]
    """Return whether a plan is being recorded or a model exported. Libraries then avoid reading tensors."""
    return _is_recording() or is_in_onnx_export()


is_dynamo_compiling = is_compiling


def allow_in_graph(fn: Any) -> Any:
    """Return the function."""
    return fn


assume_constant_result = nested_compile_region = allow_in_graph


def is_exporting() -> bool:
    """Return whether `onnx.export` is tracing a model."""
    return is_in_onnx_export()


def cudagraph_mark_step_begin() -> None:
    """Do nothing, as a replay never overwrites a result that is kept."""
