"""Symbolic tracing, which gradpy lacks."""

from . import *  # noqa: F403
