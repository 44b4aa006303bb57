"""Print options for a `with` block."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gradpy._tensor import printing


@contextmanager
def printoptions(**options: Any) -> Iterator[None]:
    """`set_printoptions`, undone at the end of the block."""
    before = printing._options
    printing.set_printoptions(**options)
    try:
        yield
    finally:
        printing._options = before
