"""Modules as functions of their parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gradpy._tensor import Tensor
from gradpy.nn.modules.batchnorm import _BatchNorm
from gradpy.nn.modules.module import Module
from gradpy.ops.joining import stack


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the parameters and the buffers of like modules, each stacked as a new leaf, for `vmap` to map over."""
    if len({(type(each), each.training) for each in models}) != 1:
        raise RuntimeError("stack_module_state: expected at least one model, all of one class and one training mode")
    parameters = _stacked([dict(each.named_parameters()) for each in models])
    return parameters, _stacked([dict(each.named_buffers()) for each in models])


def _stacked(states: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    result = {}
    for name in states[0]:
        parts = [each[name] for each in states]
        if len({each.requires_grad for each in parts}) > 1:
            raise RuntimeError(f"stack_module_state: {name} requires a gradient in only some of the models")
        result[name] = stack([each.detach() for each in parts]).requires_grad_(parts[0].requires_grad)
    return result


def replace_all_batch_norm_modules_(root: Module) -> Module:
    """Drop the running statistics of every batch norm, which the samples of a `vmap` could not all write."""
    for each in root.modules():
        if isinstance(each, _BatchNorm):
            each.running_mean = each.running_var = each.num_batches_tracked = None
            each.track_running_stats = False
    return root
