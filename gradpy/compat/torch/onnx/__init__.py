"""`gradpy.onnx`, with what models register for TorchScript's exporter."""

from gradpy.onnx import *
from gradpy.onnx import __all__ as __all__


def register_custom_op_symbolic(symbolic_name: str, symbolic_fn: object, opset_version: int) -> None:
    """Accept a translation for TorchScript's exporter. It is not used, as a custom op's own Python is traced."""
