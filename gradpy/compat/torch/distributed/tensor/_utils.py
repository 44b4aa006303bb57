"""Tensors spread over devices, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "compute_local_shape_and_global_offset")
