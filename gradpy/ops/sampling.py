"""Drawing from distributions that tensors describe."""

__all__: list[str] = []


class Methods:
    pass
