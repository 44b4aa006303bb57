"""Symbolic tracing, which gradpy lacks."""

from gradpy.compat.lacking import declare

from . import *  # noqa: F403

declare(globals(), "Target map_arg")
