"""PyTorch's own graph format, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "Dim ExportedProgram export load save")
