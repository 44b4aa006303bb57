"""What the readers of data files share."""

from __future__ import annotations

from pathlib import Path


class BadFileError(RuntimeError):
    """A data file that cannot be used."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} {cause}. Replace it with a good copy, or delete it and pass download=True.")


def is_gzip(path: Path) -> bool:
    """Judged by its contents: a browser may unpack a file and keep its name."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"
