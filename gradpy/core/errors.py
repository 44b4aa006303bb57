"""Errors that a script may catch by name."""


class OutOfMemoryError(RuntimeError):
    """A GPU has no room for a tensor. It stays usable, so a script can free memory or try a smaller batch."""
