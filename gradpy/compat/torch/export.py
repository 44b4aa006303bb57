"""PyTorch's own graph format, which gradpy lacks. `Dim` serves `onnx.export`."""

from gradpy.compat.lacking import declare
from gradpy.onnx import Dim

__all__ = ["Dim", "dims"]

declare(globals(), "ExportedProgram export load save")


def dims(*names: str, min: int | None = None, max: int | None = None) -> tuple[Dim, ...]:
    """Return a `Dim` for each name."""
    return tuple(Dim(name, min=min, max=max) for name in names)
