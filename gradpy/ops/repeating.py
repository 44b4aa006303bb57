"""Repeating elements and tensors."""

__all__: list[str] = []


class Methods:
    pass
