"""The handle that registering a hook returns."""

from gradpy.engine.graph import RemovableHandle

__all__ = ["RemovableHandle"]
