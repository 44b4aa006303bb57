"""The threads on which lavapipe runs kernels."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from pathlib import Path


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def spread() -> None:
    """Give each worker a core of its own, if there is one for each.

    They sleep between launches, and Linux often wakes two on one core, which takes a short kernel twice as long.
    """
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # no /proc, or a thread has just ended
            names = {int(each.name): (each / "comm").read_text().strip() for each in Path("/proc/self/task").iterdir()}
            own = {each.native_id for each in threading.enumerate()}
            cores = sorted(os.sched_getaffinity(0))
            for thread, core in assignments({key: name for key, name in names.items() if key not in own}, cores):
                os.sched_setaffinity(thread, {core})


def assignments(names: dict[int, str], cores: list[int]) -> list[tuple[int, int]]:
    """Workers have no names, but Mesa starts them right after as many drawing threads, which have."""
    threads, found = sorted(names), []
    for at, thread in enumerate(threads):
        if names[thread] == f"llvmpipe-{len(cores) - 1}":
            workers = threads[at + 1 : at + 1 + len(cores)]
            if not any(names[each].startswith("llvmpipe-") for each in workers):
                found += list(zip(workers, cores))
    return found
