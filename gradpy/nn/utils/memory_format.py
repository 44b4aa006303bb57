"""Rearranging the weights of a model's convolutions, and nothing else in it."""

from __future__ import annotations

from typing import TypeVar

from gradpy.core import formats
from gradpy.nn.modules import conv
from gradpy.nn.modules.module import Module

__all__ = ["convert_conv2d_weight_memory_format", "convert_conv3d_weight_memory_format"]

M = TypeVar("M", bound=Module)


def convert_conv2d_weight_memory_format(module: M, memory_format: formats.memory_format) -> M:
    """Give the weight of each `Conv2d` and `ConvTranspose2d` in `module` that format."""
    return _converted(module, (conv.Conv2d, conv.ConvTranspose2d), memory_format)


def convert_conv3d_weight_memory_format(module: M, memory_format: formats.memory_format) -> M:
    """Give the weight of each `Conv3d` and `ConvTranspose3d` in `module` that format."""
    return _converted(module, (conv.Conv3d, conv.ConvTranspose3d), memory_format)


def _converted(module: M, kinds: tuple[type[Module], ...], memory_format: formats.memory_format) -> M:
    for each in module.modules():
        if isinstance(each, kinds):
            each.weight.data = each.weight.detach().clone(memory_format=memory_format)
    return module
