"""What a worker can be asked to do, and what comes of it."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple, Protocol


class Status(StrEnum):
    PASSED = "passed"
    WRONG = "wrong"
    RAISED = "raised"
    CRASHED = "crashed"
    HUNG = "hung"
    NOT_RUN = "not run"  # for lack of time, or after Ctrl-C
    SKIPPED = "skipped"  # it does not suit this adapter

    @property
    def failed(self) -> bool:
        return self in (Status.WRONG, Status.RAISED, Status.CRASHED, Status.HUNG)


class Speed(NamedTuple):
    seconds: float
    flops: float
    nbytes: float


class Outcome(NamedTuple):
    status: Status
    detail: str = ""
    speed: Speed | None = None


class Task(Protocol):
    @property
    def name(self) -> str: ...

    def run(self) -> Outcome: ...
