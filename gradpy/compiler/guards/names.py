"""Which code a compiled function may run, and so which attributes it may read."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections import defaultdict
from collections.abc import Iterator, Set
from types import CodeType, FrameType
from typing import Any

from gradpy.compiler.guards import code, kinds
from gradpy.engine import repeat


class Names:
    """The attribute names in the code that has been reached so far. Other attributes cannot be read.

    The user's methods are first guessed by name, so that one capture is enough. Other code is reached only once a
    capture has seen its lines run. Guesses can reach too much: `model.train()` also reaches `Trainer.train`, and with
    it the loop's counters and loaders. So `narrow` names make none, which costs more captures.
    """

    def __init__(self, narrow: bool = False) -> None:
        self.narrow = narrow
        self.used = {"forward", "backward", "setup_context", "__wrapped__"}
        self.called: set[str] = set()
        self.tallied: set[str] = set()
        self.reflective = False  # the code builds names as it runs
        self.ran: dict[CodeType, set[int]] = {}  # the lines of each
        self.unseen: list[str] = []  # at the last capture
        self._lessons = 0

    @property
    def version(self) -> int:
        return len(self.used) + len(self.called) + len(self.tallied) + self._lessons + self.reflective

    def add(self, uses: code.Uses) -> None:
        self.used |= uses.attributes
        self.called |= uses.methods
        self.tallied |= uses.tallied_attributes
        self.reflective |= uses.reflective

    def names(self, name: str, value: object) -> bool:
        """Whether the code names this attribute. `optimizer.step()` does not read a number that is called `step`."""
        return name in self.used or (name in self.called and (callable(value) or hasattr(type(value), "__get__")))

    def may_compute(self, name: str) -> bool:
        return self.reflective and name not in self.tallied and name[:2] != "__"

    @property
    def can_learn(self) -> bool:
        return sys.gettrace() is None or sys.getprofile() is None

    @contextlib.contextmanager
    def learning(self, unread: Set[CodeType], read: Set[CodeType]) -> Iterator[None]:
        """Note the lines that run, apart from those that each replay runs again, such as a scheduler's.

        If a new one is in code that the guards left `unread`, the version changes. The user's code that they have not
        even reached is `unseen`.
        """
        seen: dict[CodeType, set[int]] = defaultdict(set)
        by_line = sys.gettrace() is None  # a debugger's or a coverage tool's must stay, and a profiler sees only calls
        install, trusted, collecting = sys.settrace if by_line else sys.setprofile, dict[int, CodeType](), False
        self.unseen = []

        def on_line(frame: FrameType, event: str, _: object) -> Any:
            seen[frame.f_code].add(frame.f_lineno)
            return on_line

        def on_call(frame: FrameType, event: str, _: object) -> Any:
            function, capture = frame.f_code, repeat.current.capture
            if event != "call" or id(function) in trusted or capture is None or collecting:
                return None
            if capture.has_read:  # it will run eagerly whatever else it does, and that may be a whole epoch
                install(None)
            if kinds.is_trusted(frame.f_globals):
                trusted[id(function)] = function  # hashing code is slow
                return None
            if function not in seen and function not in read and kinds.is_users(frame.f_globals):
                self.unseen.append(function.co_qualname)
            if not by_line:
                seen[function].update(line for _, _, line in function.co_lines() if line)
            return on_line(frame, event, None)

        def on_collection(phase: str, _: object) -> None:
            nonlocal collecting
            collecting = phase == "start"  # a finalizer is no part of the function

        gc.callbacks.insert(0, on_collection)
        install(on_call)
        try:
            yield
        finally:
            if on_call in (sys.gettrace(), sys.getprofile()):  # unless it met a breakpoint
                install(None)
            gc.callbacks.remove(on_collection)
        if any(each in unread and not lines <= self.ran.get(each, set()) for each, lines in seen.items()):
            self._lessons += 1
            for each, lines in seen.items():
                self.ran.setdefault(each, set()).update(lines)
