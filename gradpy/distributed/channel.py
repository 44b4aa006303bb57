"""Makes an MPI communicator raise where it would hang.

MPI waits for ever, or garbles data, if its ranks make different calls. So each call starts with a roll call, in which
every rank says what it is about to do. A rank that leaves answers one last roll call with a farewell.
"""

from __future__ import annotations

import hashlib
import math
import os
import time
from collections.abc import Callable
from typing import Any

from gradpy.distributed.mailbox import Mailbox
from gradpy.engine.repeat import cannot_repeat

_WIDTH = 160  # bytes of one rank's answer
_FAREWELL = "farewell"
_BUSY_SECONDS, _NAP_SECONDS, _LONGEST_NAP = 0.001, 0.0001, 0.005


class RankLeftError(RuntimeError):
    """Another rank will never make the call that this one has made."""


class Channel:
    def __init__(self, mailbox: Mailbox, ranks: list[int], timeout: float) -> None:
        self.mailbox, self.comm, self.ranks, self.timeout = mailbox, mailbox.comm, ranks, timeout
        self._pid = os.getpid()
        self._request: Any = None  # a roll call that has not ended
        self._buffers = b"", bytearray()  # which MPI uses until it has
        self._left = False
        self._missing = ""  # the ranks that have said farewell

    @property
    def stuck(self) -> bool:
        """Whether a call was abandoned midway, which MPI cannot undo."""
        return self._request is not None and not self._left

    def require_open(self, call: str) -> None:
        cannot_repeat("communicates with other processes")
        if os.getpid() != self._pid:
            raise RuntimeError(f"{call} cannot be called in a process that a rank started, such as a loader's worker")
        if self._left:
            raise RuntimeError(f"{call} cannot be called: the process group has been destroyed")
        if self.stuck:
            raise RuntimeError(f"{call} cannot be called: an earlier collective timed out or was interrupted")

    def agree(self, call: str, timeout: float | None = None) -> Any:
        """Wait until every rank is about to make `call`, and return the communicator to make it on."""
        self.require_open(call)
        if not self._missing:
            answers = self._roll_call(call, self.timeout if timeout is None else timeout)
            if len(set(answers)) == 1:
                return self.comm
            self._missing = ", ".join(f"rank {rank}" for rank, each in zip(self.ranks, answers) if each == _FAREWELL)
            if not self._missing:
                raise RuntimeError(f"The ranks must make the same call, but {self._differences(answers)}")
        raise RankLeftError(f"{call} cannot finish: {self._missing} has exited or destroyed its process group")

    def leave(self) -> None:
        """Say farewell, without waiting. The others hear it at their next call."""
        if self._left or self.stuck or os.getpid() != self._pid:
            return
        self._left = True
        self.mailbox.leave()
        if not self._missing:
            self._answer(_FAREWELL)
            self._request.Test()  # MPI sends only while it is being called

    def settled(self) -> bool:
        """Whether MPI has finished with the last roll call."""
        if self._request is not None and self._request.Test():
            self._request = None
        return self._request is None

    def _answer(self, call: str) -> None:
        text = call.encode()
        if len(text) > _WIDTH:
            text = text[: _WIDTH - 20] + b"... " + hashlib.sha256(text).hexdigest()[:16].encode()
        self._buffers = text.ljust(_WIDTH), bytearray(_WIDTH * len(self.ranks))
        self._request = self.comm.Iallgather(*self._buffers)

    def _roll_call(self, call: str, timeout: float) -> list[str]:
        self._answer(call)
        if not wait_until(self.settled, timeout):
            raise RuntimeError(f"{call} timed out after {timeout:g} seconds, waiting for the other ranks to call it")
        heard = self._buffers[1]
        return [heard[at : at + _WIDTH].decode(errors="replace").rstrip() for at in range(0, len(heard), _WIDTH)]

    def _differences(self, answers: list[str]) -> str:
        return ", and ".join(f"rank {self.ranks[answers.index(each)]} called {each}" for each in dict.fromkeys(answers))


def wait_until(done: Callable[[], bool], timeout: float = math.inf) -> bool:
    """MPI's own waits spin on a core that another rank may need, and ignore Ctrl-C."""
    start = time.monotonic()
    while not done():
        waited = time.monotonic() - start
        if waited > timeout:
            return False
        if waited > _BUSY_SECONDS:
            time.sleep(min(max(_NAP_SECONDS, waited / 100), _LONGEST_NAP))
    return True
