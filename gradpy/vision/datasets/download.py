"""Downloads a data set's files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path


def download_file(mirrors: Sequence[str], name: str, md5: str, folder: Path) -> None:
    """Fetch `name` from the first mirror that has it. It appears in `folder` only if it is whole and right."""
    import pooch  # slow to import, and seldom needed

    failures = []
    for mirror in mirrors:
        try:
            pooch.retrieve(mirror + name, f"md5:{md5}", fname=name, path=folder, progressbar=True)
            return
        except (OSError, ValueError) as error:  # the network or the disk; the checksum
            failures.append(f"  {mirror + name}: {error}\n")
    raise RuntimeError(
        f"Could not download {name}:\n{''.join(failures)}Try again, or fetch it another way and put it in {folder}."
    )
