"""Runs the check from start to end."""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path

from tqdm import tqdm

from gradpy.check.outcome import Outcome, Status
from gradpy.check.report import report
from gradpy.check.supervisor import Supervisor
from gradpy.check.tasks import TASKS

_USABLE = 0.9  # of the time; the rest is to start Python, end the last worker and print


def check(only: list[str] | None, seconds: float) -> int:
    """Run the tasks whose keys contain one of `only`, print the report, and return the exit status."""
    start = time.monotonic()
    keys = [key for key in TASKS if not only or any(text.lower() in key.lower() for text in only)]
    if not keys:
        sys.exit("--only matches no case. They are:\n" + "\n".join(TASKS))
    outcomes = dict.fromkeys(keys, Outcome(Status.NOT_RUN))
    status = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        supervisor = Supervisor(start + _USABLE * seconds, patience(seconds), Path(folder, "worker.log"))
        try:
            _run(supervisor, outcomes)
        except KeyboardInterrupt:
            status = 130
        finally:
            supervisor.stop()
    print(report(supervisor.facts, outcomes, time.monotonic() - start), flush=True)
    return status or int(any(each.status.failed for each in outcomes.values()))


def patience(seconds: float) -> float:
    """The time for one case. A shorter check must not mistake a slow case for a hung one."""
    return max(seconds, 120) / 5


def _run(supervisor: Supervisor, outcomes: dict[str, Outcome]) -> None:
    if (trouble := supervisor.start()) and trouble.status.failed:
        outcomes.clear()
        outcomes["start"] = trouble
        return
    with tqdm(list(outcomes), bar_format="{percentage:3.0f}%|{bar:20}| {elapsed} {desc}", leave=False) as progress:
        for key in progress:
            progress.set_description_str(key)
            outcomes[key] = supervisor.run(key)
