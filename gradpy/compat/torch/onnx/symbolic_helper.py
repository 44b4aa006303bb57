"""Decorates translations for TorchScript's exporter, which never runs here."""

from collections.abc import Callable
from typing import Any


def parse_args(*descriptors: str) -> Callable[[Any], Any]:
    """Return a decorator that changes nothing."""
    return lambda function: function
