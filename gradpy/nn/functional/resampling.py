"""resampling"""

__all__: list[str] = []
