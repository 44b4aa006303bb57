"""Quantization, which gradpy lacks."""

from .ao.quantization import *  # noqa: F403
