"""Keeps the kernel settings that `gradpy tune` found for each adapter."""

from __future__ import annotations

import json
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import platformdirs

from gradpy.backends.gpu.runtime.limits import TEXTURE_BYTES, Limits

# By whether the adapter is software.
TILES = {
    True: [(32, 4, 4), (32, 8, 8), (32, 8, 4), (32, 4, 8), (16, 4, 8), (16, 8, 8)],
    False: [(8, 8, 16), (8, 8, 8), (4, 4, 16), (8, 4, 16), (4, 8, 16)],
}


def path() -> Path:
    return Path(os.environ.get("GRADPY_TUNING") or platformdirs.user_cache_path("gradpy") / "tuning.json")


def key_of(adapter: Any) -> str:
    """A new driver may favour other settings."""
    return ", ".join(str(adapter.info[name]) for name in ("device", "backend_type", "description"))


def changed(limits: Limits, settings: dict[str, Any]) -> Limits:
    tile = tuple(settings["tile"])
    if tile not in TILES[limits.software]:
        raise ValueError(f"there is no tile {list(tile)}")
    return replace(limits, tile=tile, texture_bytes=TEXTURE_BYTES if limits.software and settings["textures"] else 0)


def applied(limits: Limits, key: str) -> Limits:
    """The limits with the stored settings, if there are any."""
    try:
        stored = _stored()
        return changed(limits, stored[key]) if key in stored else limits
    except (OSError, ValueError, LookupError, TypeError) as error:
        warnings.warn(f"Ignoring {path()}: {error!r}. Delete it, or run `gradpy tune` again.", stacklevel=1)
        return limits


def store(key: str, settings: dict[str, Any]) -> None:
    try:
        others = dict(_stored())
    except (ValueError, TypeError):
        others = {}
    path().parent.mkdir(parents=True, exist_ok=True)
    path().write_text(json.dumps(others | {key: settings}, indent=1))


def _stored() -> Any:
    return json.loads(path().read_bytes()) if path().exists() else {}
