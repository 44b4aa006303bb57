"""rnn"""

__all__: list[str] = []
