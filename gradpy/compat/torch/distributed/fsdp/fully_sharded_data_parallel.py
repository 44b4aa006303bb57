"""Sharded training, which gradpy lacks."""

from . import *  # noqa: F403
