"""distance"""

__all__: list[str] = []
