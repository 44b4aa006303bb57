"""rnn_cells"""

__all__: list[str] = []
