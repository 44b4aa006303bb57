"""What overrides of `Module.to` use."""

from typing import Any

from gradpy.ops.conversion import parse_to


def _parse_to(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """Return the device, dtype, `non_blocking` and memory format that the arguments of `to` name."""
    non_blocking = kwargs.get("non_blocking", any(each is True for each in args))
    return *parse_to(*args, **kwargs), non_blocking, kwargs.get("memory_format")
