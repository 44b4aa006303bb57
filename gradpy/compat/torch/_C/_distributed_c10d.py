"""The native side of PyTorch's data-parallel training, which libraries name in annotations."""

from gradpy.compat.lacking import declare

declare(globals(), "Reducer")
