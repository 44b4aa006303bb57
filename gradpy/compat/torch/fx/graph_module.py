"""Symbolic tracing, which gradpy lacks."""

from gradpy.compat.lacking import declare

from . import *  # noqa: F403

declare(globals(), "_CodeOnlyModule _copy_attr")

_USER_PRESERVED_ATTRIBUTES_KEY = "_user_preserved_attributes"
