"""Tensors spread over devices, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "ColwiseParallel RowwiseParallel SequenceParallel parallelize_module")
