"""Downloads, and the folder that keeps them. It is PyTorch's, so that nothing is fetched twice."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from gradpy.serialization import load
from gradpy.serialization.location import MapLocation

StrPath = str | os.PathLike[str]

HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")  # as in resnet18-f37072fd.pth
_CHUNK = 1 << 17

_chosen_dir: str | None = None


def torch_home() -> str:
    caches = os.environ.get("XDG_CACHE_HOME", os.path.join("~", ".cache"))
    return os.path.expanduser(os.environ.get("TORCH_HOME", os.path.join(caches, "torch")))


def get_dir() -> str:
    """Return the folder for downloads: that of `set_dir`, `$TORCH_HOME/hub`, or `torch/hub` in the user's cache."""
    return os.path.join(torch_home(), "hub") if _chosen_dir is None else _chosen_dir


def set_dir(d: StrPath) -> None:
    """Choose the folder for downloads."""
    global _chosen_dir
    _chosen_dir = os.path.expanduser(d)


def download_url_to_file(url: str, dst: StrPath, hash_prefix: str | None = None, progress: bool = True) -> None:
    """Fetch an http, https or file URL. `dst` gets only a whole file, whose SHA-256 starts with `hash_prefix`."""
    import pooch  # slow to import, and seldom needed

    path = Path(dst).expanduser()
    partial = path.with_name(f".gradpy-{secrets.token_hex(8)}.partial")
    try:
        _fetch(url, partial, progress)
        if hash_prefix and not (digest := pooch.file_hash(str(partial))).startswith(hash_prefix):
            raise RuntimeError(f'invalid hash value (expected "{hash_prefix}", got "{digest}") for {url}')
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _fetch(url: str, path: Path, progress: bool) -> None:
    """Failures are urllib's exceptions, which are what the callers of `torch.hub` catch."""
    from urllib.error import HTTPError, URLError
    from urllib.request import urlopen

    import pooch

    scheme = urlparse(url).scheme
    if scheme not in ("http", "https", "file"):
        raise ValueError(f"unknown url type: {url!r} does not start with http://, https:// or file://")
    with path.open("xb") as file:
        if scheme == "file":
            with urlopen(url) as source:
                shutil.copyfileobj(source, file)
            return
        try:
            pooch.HTTPDownloader(progressbar=progress, chunk_size=_CHUNK)(url, file, None)
        except OSError as error:
            if not hasattr(error, "response"):  # the disk, not the network
                raise
            if (reply := error.response) is not None and not reply.ok:
                raise HTTPError(url, reply.status_code, f"{reply.reason} for {url}", reply.headers, None) from None
            raise URLError(f"could not download {url}: {error}") from None


def load_state_dict_from_url(
    url: str,
    model_dir: StrPath | None = None,
    map_location: MapLocation = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = False,
) -> Any:
    """`load` a file that is downloaded once, into `model_dir` or else `checkpoints` in `get_dir()`.

    With `check_hash`, a name such as `resnet18-f37072fd.pth` gives the start of the download's SHA-256.
    A zip archive that holds one file stands for that file.
    """
    name = os.path.basename(urlparse(url).path) if file_name is None else file_name
    if name in ("", ".", ".."):
        raise ValueError(f"{url} names no file: pass file_name")
    folder = Path(get_dir(), "checkpoints") if model_dir is None else Path(model_dir).expanduser()
    path = folder / name
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        print(f'Downloading: "{url}" to {path}', flush=True)
        found = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, found[1] if found else None, progress)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if len(members := archive.infolist()) == 1 and not members[0].is_dir():  # `save` writes several
                with archive.open(members[0]) as file:
                    return load(file, map_location, weights_only=weights_only)
    return load(path, map_location, weights_only=weights_only)
