"""Tensors spread over devices, which gradpy lacks."""

from .tensor import *  # noqa: F403
