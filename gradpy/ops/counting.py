"""Counting and searching values."""

__all__: list[str] = []


class Methods:
    pass
