"""Everything that the check does, in order. A task's key is how `--only` and the worker know it."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy.check.factorisations import FACTORISATIONS
from gradpy.check.kernels import KERNELS
from gradpy.check.outcome import Task
from gradpy.check.timings import PEAK, TIMINGS
from gradpy.check.traps import TRAPS

CASES = [*KERNELS, *FACTORISATIONS]
_SECTIONS: dict[str, Sequence[Task]] = {"kernel": CASES, "trap": TRAPS, "speed": TIMINGS}

TASKS = {f"{section}: {task.name}": task for section, tasks in _SECTIONS.items() for task in tasks}
PEAK_KEY = next(key for key, task in TASKS.items() if task is PEAK)
