"""Sums events by name, and prints the sums."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from gradpy.engine.anomaly import Caller
from gradpy.profiler.events import Event
from gradpy.utils.tables import laid_out

__all__ = ["Average", "Averages"]

_SUMMED = (
    "cpu_time_total", "self_cpu_time_total", "device_time_total", "self_device_time_total", "device_memory_usage",
    "self_device_memory_usage",
)  # fmt: skip
_SORT_KEYS = ("count", "cpu_time", "device_time", *_SUMMED)
_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0}


@dataclass
class Average:
    """All the events of one name. Times are in microseconds. Those without `self` include what a range contains."""

    key: str
    is_kernel: bool
    stack: list[str]
    count: int = 0
    cpu_time_total: float = 0.0
    self_cpu_time_total: float = 0.0
    device_time_total: float = 0.0
    self_device_time_total: float = 0.0
    device_memory_usage: int = 0
    self_device_memory_usage: int = 0
    top_level: bool = field(default=False, repr=False)  # whether any of them lay in no range

    @property
    def cpu_time(self) -> float:
        return self.cpu_time_total / self.count

    @property
    def device_time(self) -> float:
        return self.device_time_total / self.count


class Averages(list[Average]):
    """A row for each name, in the order of their first events."""

    def __init__(self, events: Iterable[Event] = (), frames: int = 0, memory: bool = False) -> None:
        rows: dict[tuple[str, bool, tuple[Caller, ...]], Average] = {}
        contained: set[Event] = set()
        for event in events:  # a range comes before what it contains
            key, is_kernel, stack = group = event.key, event.gpu is not None, event.stack[:frames]
            if group not in rows:
                rows[group] = Average(key, is_kernel, [str(each) for each in stack])
            row = rows[group]
            row.count += 1
            row.top_level |= event not in contained
            contained.update(event.children)
            for name in _SUMMED:
                setattr(row, name, getattr(row, name) + getattr(event, name))
        super().__init__(rows.values())
        self._memory = memory

    @property
    def self_cpu_time_total(self) -> float:
        return sum(each.self_cpu_time_total for each in self)

    @property
    def self_device_time_total(self) -> float:
        return sum(each.self_device_time_total for each in self)

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int | None = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int | None = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """Return the rows as text, with the largest `sort_by` first. A negative `row_limit` shows them all."""
        if time_unit is not None and time_unit not in _MICROSECONDS:
            raise ValueError(f"table(): time_unit must be 's', 'ms' or 'us', got {time_unit!r}")
        rows = [each for each in self if each.top_level or not top_level_events_only]
        if sort_by is not None:
            name = sort_by.replace("cuda", "device").replace("gpu", "device")
            if name not in _SORT_KEYS:
                raise AttributeError(f"table(): cannot sort by {sort_by!r}. Choose from {', '.join(_SORT_KEYS)}")
            rows.sort(key=lambda each: getattr(each, name), reverse=True)
        shown = rows if row_limit < 0 else rows[:row_limit]

        def time(microseconds: float) -> str:
            unit = time_unit or next((unit for unit, size in _MICROSECONDS.items() if microseconds >= size), "us")
            return f"{microseconds / _MICROSECONDS[unit]:.3f}{unit}"

        total, launches = self.self_device_time_total, sum(each.count for each in self if each.is_kernel)
        columns: dict[str, Callable[[Average], str]] = {
            "Name": lambda row: _cut(row.key, max_name_column_width),
            "GPU total": lambda row: time(row.device_time_total),
            "GPU %": lambda row: f"{row.device_time_total / (total or 1):.1%}",
            "GPU avg": lambda row: time(row.device_time),
            "Calls": lambda row: str(row.count),
        }
        if not all(each.is_kernel for each in self):
            columns["CPU total"] = lambda row: "" if row.is_kernel else time(row.cpu_time_total)
            columns["Self CPU"] = lambda row: "" if row.is_kernel else time(row.self_cpu_time_total)
        if self._memory:
            columns["GPU bytes"] = lambda row: f"{row.device_memory_usage:+,}"
        align = "<".ljust(len(columns), ">") + "<"
        if any(each.stack for each in self):  # cut from the front, as a path ends with what matters
            columns["Source"] = lambda row: " < ".join(_cut(x[::-1], max_src_column_width)[::-1] for x in row.stack)
        footer = [f"GPU time: {time(total)} in {launches:,} launch{'' if launches == 1 else 'es'}"]
        if len(shown) < len(rows):
            footer.append(f"Showing {len(shown)} of {len(rows)} rows")
        text = laid_out([list(columns), *([cell(row) for cell in columns.values()] for row in shown)], align, footer)
        return text if header is None else f"{header}\n{text}"

    def __str__(self) -> str:
        return self.table()


def _cut(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else text[: max(width - 3, 0)] + "..."
