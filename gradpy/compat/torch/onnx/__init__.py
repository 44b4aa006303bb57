"""ONNX export, and what models ask about it."""

from gradpy.compat.lacking import declare

declare(globals(), "ONNXProgram")


def is_in_onnx_export() -> bool:
    """Return False."""
    return False


def register_custom_op_symbolic(symbolic_name: str, symbolic_fn: object, opset_version: int) -> None:
    """Accept a translation for TorchScript's exporter, which never runs here."""
