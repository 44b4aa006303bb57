"""Which of the user's functions and attributes a compiled function may depend on."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from gradpy.compiler.guards import code
from gradpy.engine import repeat


class Names:
    """The attribute names in the user's code that has been reached so far. Other attributes cannot be read.

    Names alone reach too much: `model.train()` also reaches `Trainer.train`, and with it the loop's counters and
    loaders. So `narrow` names come only from functions that a capture has seen run, which costs more captures.
    """

    def __init__(self, narrow: bool = False) -> None:
        self.narrow = narrow
        self.used = {"forward", "backward", "setup_context", "__wrapped__"}
        self.called: set[str] = set()
        self.tallied: set[str] = set()
        self.reflective = False  # the code builds names as it runs
        self._ran: set[CodeType] = set()

    @property
    def version(self) -> int:
        return len(self.used) + len(self.called) + len(self.tallied) + len(self._ran) + self.reflective

    def add(self, uses: code.Uses) -> None:
        self.used |= uses.attributes
        self.called |= uses.methods
        self.tallied |= uses.tallied_attributes
        self.reflective |= uses.reflective

    def may_run(self, function: CodeType) -> bool:
        return not self.narrow or function in self._ran

    def may_read(self, name: str, value: object) -> bool:
        """`optimizer.step()` does not read a number that is also called `step`."""
        if name in self.used or (name in self.called and (callable(value) or hasattr(type(value), "__get__"))):
            return True
        return self.reflective and name not in self.tallied and name[:2] != "__"

    @property
    def can_learn(self) -> bool:
        return sys.getprofile() is None  # a thread has room for one profiler

    @contextlib.contextmanager
    def learning(self) -> Iterator[None]:
        """Note the functions that run, apart from those that each replay runs again, such as a scheduler's."""
        if not self.narrow:
            yield
            return
        seen: dict[CodeType, dict[str, Any]] = {}

        def note(frame: FrameType, event: str, _: object) -> None:
            if event == "call" and repeat.current.capture is not None:
                seen[frame.f_code] = frame.f_globals

        sys.setprofile(note)
        try:
            yield
        finally:
            sys.setprofile(None)
        self._ran.update(each for each, namespace in seen.items() if code.is_users(namespace))
