"""Tensors spread over devices, which gradpy lacks."""

from gradpy.compat.lacking import declare

from .placement_types import Partial, Placement, Replicate, Shard

__all__ = ["Partial", "Placement", "Replicate", "Shard"]

declare(globals(), "DTensor distribute_module distribute_tensor")
