"""The tasks of a backend's `factor`."""

from typing import NamedTuple


class Factoring(NamedTuple):
    name: str
