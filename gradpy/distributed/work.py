"""What a collective returns with `async_op=True`."""

from __future__ import annotations

from datetime import timedelta


class Work:
    """An `isend`, an `irecv`, or a collective with `async_op=True`. A collective has always finished already."""

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Return True once it has finished."""
        return True

    def is_completed(self) -> bool:
        """Return whether it has finished."""
        return True


def finished(async_op: bool) -> Work | None:
    return Work() if async_op else None
