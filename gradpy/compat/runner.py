"""Runs a script as `python` would."""

from __future__ import annotations

import functools
import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

from gradpy.backends.registry import DEFAULT_DEVICE_VARIABLE
from gradpy.core import spelling

_STAND_INS = str(Path(__file__).with_name("stand_ins"))


def run_script(script: str, arguments: Sequence[str], default_device: str | None = None) -> None:
    """Run `script` as `__main__`, with the stand-ins ahead of any installed PyTorch."""
    if not os.path.isfile(script):
        sys.exit(f"gradpy run: there is no file {script!r}")
    # Python put the working folder, or the command's own, first. A script expects its own folder there.
    replaced = 0 if sys.flags.safe_path else 1
    sys.path[:replaced] = [str(Path(script).resolve().parent), _STAND_INS]
    # The environment is what reaches every child process, however it is started.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_STAND_INS, os.environ.get("PYTHONPATH")]))
    if default_device:
        os.environ[DEFAULT_DEVICE_VARIABLE] = default_device
    spelling.follow_pytorch()
    sys.argv = [script, *arguments]
    sys.excepthook = functools.partial(_print_from, script)
    runpy.run_path(script, run_name="__main__")


def _print_from(script: str, kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
    """Print a traceback without the frames that only led to the script."""
    while frames and frames.tb_frame.f_code.co_filename != script:
        frames = frames.tb_next
    sys.__excepthook__(kind, error.with_traceback(frames), frames)
