"""Errors that several layers raise."""


class OutOfMemoryError(RuntimeError):
    """A GPU has no room for a tensor. It stays usable, so a script can free memory or try a smaller batch."""


class RankError(RuntimeError, IndexError):
    """A tensor has the wrong number of dimensions. PyTorch raises `IndexError` if it first asks for a missing one."""
