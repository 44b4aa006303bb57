"""TorchScript's decorators. Compiling cannot change a result, so the code runs as Python."""

from typing import Any, Final, TypeVar

from gradpy.compat.lacking import declare
from gradpy.nn import Module

__all__ = [
    "Final", "ScriptModule", "TracerWarning", "annotate", "export", "ignore", "interface", "is_scripting", "is_tracing",
    "script", "script_if_tracing", "script_method", "unused",
]  # fmt: skip

_T = TypeVar("_T")

declare(globals(), "RecursiveScriptModule ScriptFunction freeze load optimize_for_inference save trace trace_module")


class TracerWarning(Warning):
    """Never given. Scripts filter it."""


class ScriptModule(Module):
    """A base class that adds nothing to `Module`."""


def script(obj: Any = None, *args: Any, **kwargs: Any) -> Any:
    """Return a function, class or module as it is. Serves as `@script` and as `@script(...)`."""
    return obj if callable(obj) else script


script_method = script_if_tracing = export = ignore = unused = interface = script
_script_if_tracing = _overload = _overload_method = script


def annotate(the_type: Any, the_value: _T) -> _T:
    """Return the value."""
    return the_value


def is_scripting() -> bool:
    """Return False."""
    return False


def is_tracing() -> bool:
    """Return False."""
    return False
