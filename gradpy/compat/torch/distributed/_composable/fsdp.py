"""Sharded training, which gradpy lacks."""

from ..fsdp import *  # noqa: F403
