"""Older spellings that scripts still use."""

__all__: list[str] = []


class Methods:
    pass
