"""What a collective returns with `async_op=True`."""

from __future__ import annotations

from datetime import timedelta


class Work:
    """A collective that was called with `async_op=True`. It has always finished by the time that it is returned."""

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Return True, at once."""
        return True

    def is_completed(self) -> bool:
        """Return True."""
        return True


def finished(async_op: bool) -> Work | None:
    return Work() if async_op else None
