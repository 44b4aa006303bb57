"""Symbolic tracing, which gradpy lacks."""

from typing import Any

from gradpy.compat.lacking import declare

declare(globals(), "Graph GraphModule Interpreter Node Proxy Tracer symbolic_trace")


def wrap(fn_or_name: Any) -> Any:
    """Return the function. Marking it matters only to a tracer."""
    return fn_or_name
