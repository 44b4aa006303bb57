"""Export to ONNX. The `onnx` package, and most of this one, are imported by the first export."""

from gradpy.onnx.api import OperatorExportTypes, TrainingMode, export, is_in_onnx_export
from gradpy.onnx.dims import Dim
from gradpy.onnx.errors import OnnxExporterError, OnnxExporterWarning
from gradpy.onnx.program import ONNXProgram

__all__ = [
    "Dim", "ONNXProgram", "OnnxExporterError", "OnnxExporterWarning", "OperatorExportTypes", "TrainingMode", "export",
    "is_in_onnx_export",
]  # fmt: skip
