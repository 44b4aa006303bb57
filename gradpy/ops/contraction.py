"""Products written as sums over indices."""

__all__: list[str] = []


class Methods:
    pass
