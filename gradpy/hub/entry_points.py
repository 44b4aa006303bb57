"""The models that a folder offers: the public functions of its `hubconf.py`."""

from __future__ import annotations

import builtins
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from gradpy.hub.downloads import StrPath


def load(
    repo_or_dir: StrPath,
    model: str,
    *args: Any,
    source: str = "github",
    trust_repo: bool | str | None = "check",
    force_reload: bool = False,
    verbose: bool = True,
    skip_validation: bool = False,
    **kwargs: Any,
) -> Any:
    """Run the `hubconf.py` of a folder, and return what its function `model` makes of `args` and `kwargs`.

    `source` must be "local", as gradpy runs no code from the network. The other options are for "github".
    """
    with _configuration("load", repo_or_dir, source) as hubconf:
        return _entry_point(hubconf, model)(*args, **kwargs)


def list(
    github: StrPath,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
    verbose: bool = True,
    *,
    source: str = "github",
) -> builtins.list[str]:
    """Return the names that `load` accepts for a folder. `source` must be "local"."""
    with _configuration("list", github, source) as hubconf:
        return sorted(name for name, value in vars(hubconf).items() if callable(value) and not name.startswith("_"))


def help(
    github: StrPath,
    model: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
    *,
    source: str = "github",
) -> str | None:
    """Return the docstring of one of a folder's models. `source` must be "local"."""
    with _configuration("help", github, source) as hubconf:
        return _entry_point(hubconf, model).__doc__


@contextmanager
def _configuration(caller: str, folder: StrPath, source: str) -> Iterator[ModuleType]:
    """Gives a folder's `hubconf.py`, which can import its neighbours until the block ends."""
    if source.lower() == "github":
        raise NotImplementedError(
            f"hub.{caller}: gradpy runs no code from GitHub. Clone {folder}, and pass its folder and source='local'."
        )
    if source.lower() != "local":
        raise ValueError(f'Unknown source: "{source}". Allowed values: "github" | "local".')
    home = os.path.abspath(os.path.expanduser(folder))
    spec = importlib.util.spec_from_file_location("hubconf", Path(home, "hubconf.py"))
    assert spec and spec.loader
    hubconf = importlib.util.module_from_spec(spec)
    sys.path.insert(0, home)
    try:
        spec.loader.exec_module(hubconf)
        yield hubconf
    finally:
        sys.path.remove(home)


def _entry_point(hubconf: ModuleType, name: str) -> Callable[..., Any]:
    if not isinstance(name, str):
        raise ValueError(f"model should be the name of a function, got {type(name).__name__}")
    if missing := [each for each in getattr(hubconf, "dependencies", None) or () if not importlib.util.find_spec(each)]:
        raise RuntimeError(f"Missing dependencies: {', '.join(missing)}")
    if not callable(function := getattr(hubconf, name, None)):
        raise RuntimeError(f"Cannot find callable {name} in {hubconf.__file__}")
    return function
