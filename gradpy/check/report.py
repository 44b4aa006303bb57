"""Writes the report, in Markdown. It names no user, host or folder."""

from __future__ import annotations

import platform
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import gradpy
from gradpy.check.outcome import Outcome, Speed, Status
from gradpy.check.tasks import PEAK_KEY
from gradpy.check.worker import Facts

_LONGEST_DETAIL = 400


def report(facts: Facts, outcomes: dict[str, Outcome], seconds: float) -> str:
    parts = [
        "## gradpy check",
        f"{_verdict(outcomes)} in {seconds:.0f} s.",
        _table(("item", "value"), (_software() | facts).items()),
    ]
    sections = {"Failures": _failures(outcomes), "Speed": _speeds(outcomes), "Cases": _others(outcomes)}
    return "\n\n".join(parts + [f"### {title}\n\n{text}" for title, text in sections.items() if text])


def _software() -> Facts:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("wgpu", "numpy"))
    return {
        "versions": f"gradpy {gradpy.__version__}, {libraries}, Python {platform.python_version()}",
        "OS": platform.platform(),
    }


def _verdict(outcomes: dict[str, Outcome]) -> str:
    counts = Counter(each.status for each in outcomes.values())
    word = "Failed" if any(each.failed for each in counts) else "Incomplete" if counts[Status.NOT_RUN] else "Passed"
    return f"**{word}**: " + ", ".join(f"{counts[each]} {each}" for each in Status if counts[each])


def _failures(outcomes: dict[str, Outcome]) -> str:
    rows = [(key, each.status, _presentable(each.detail)) for key, each in outcomes.items() if each.status.failed]
    return _table(("case", "outcome", "detail"), rows)


def _speeds(outcomes: dict[str, Outcome]) -> str:
    peak = outcomes[PEAK_KEY].speed if PEAK_KEY in outcomes else None
    rows = [(key, each.detail, *_figures(each.speed, peak)) for key, each in outcomes.items() if each.speed]
    return _table(("work", "size", "ms", "rate", "of the peak"), rows)


def _figures(speed: Speed, peak: Speed | None) -> tuple[str, str, str]:
    amount, unit = (speed.flops, "GFLOP/s") if speed.flops else (speed.nbytes, "GB/s")
    rate = amount / speed.seconds
    share = f"{rate * peak.seconds / peak.flops:.1%}" if peak and speed.flops else ""
    return f"{1000 * speed.seconds:,.2f}", f"{rate / 1e9:,.1f} {unit}", share


def _others(outcomes: dict[str, Outcome]) -> str:
    """The cases that are in neither table, grouped by outcome."""
    groups = defaultdict(list)
    for key, (status, detail, speed) in outcomes.items():
        if not status.failed and not speed:
            groups[f"**{status}** ({_presentable(detail)})" if detail else f"**{status}**"].append(key)
    return "\n".join(f"- {heading}: {'; '.join(keys)}" for heading, keys in groups.items())


def _presentable(message: str) -> str:
    """One short line of ASCII, which any console can print, with each path cut down to its file's name."""
    home = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]", str(Path.home()))))
    message = re.sub(rf"{home}(?!\w)", "~", message)  # first, as it may contain spaces
    message = re.sub(r"(?<![\w.])(?:~|[A-Za-z]:)?[\\/]+(?:[^\s\\/]+[\\/]+)+", "", message)
    return " ".join(message.encode("ascii", "ignore").decode().split())[:_LONGEST_DETAIL]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    lines = [f"| {' | '.join(cell.replace('|', '/') for cell in row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if lines[1:] else ""
