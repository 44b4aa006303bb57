"""Messages between two ranks. Waiting for one raises where MPI would hang or garble it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

_LABEL = 64  # the bytes before a message's elements, which say what they are
_FAREWELL_TAG = 0  # a script's tags are sent as one more


class Mailbox:
    """One rank's messages on a communicator. Other ranks are named by their places in it.

    A rank that leaves tells each other one how many messages it has sent there, so that none waits for more.
    """

    def __init__(self, mpi: Any, comm: Any) -> None:
        self.mpi, self.comm = mpi, comm
        self.pending: set[Message] = set()  # MPI uses their memory, even if the script drops them
        self.sent, self.received = np.zeros(comm.size, np.int64), Counter[int]()
        self._last_counts = np.zeros(comm.size, np.int64)
        self.others = [place for place in range(comm.size) if place != comm.rank]
        self._heard = {i: comm.Irecv(self._last_counts[i : i + 1], i, _FAREWELL_TAG) for i in self.others}
        self._said: list[Any] = []

    def send(self, values: np.ndarray, place: int, tag: int) -> Message:
        label = _label(values).encode().ljust(_LABEL)
        packet = np.concatenate([np.frombuffer(label, np.uint8), values.ravel().view(np.uint8)])
        request = self.comm.Isend(packet, place, self._tag(tag))
        self.sent[place] += 1
        return Message(self, request, packet, place)

    def receive(self, like: np.ndarray, place: int | None, tag: int, deliver: Callable[[np.ndarray], None]) -> Message:
        """`deliver` gets the values, in the shape and dtype of `like`. With no `place`, any rank may send them."""
        packet = np.empty(_LABEL + like.nbytes, np.uint8)
        request = self.comm.Irecv(packet, self.mpi.ANY_SOURCE if place is None else place, self._tag(tag))

        def unpack() -> None:
            if (label := packet[:_LABEL].tobytes().decode().rstrip()) != _label(like):
                raise RuntimeError(f"cannot receive {label} into a tensor of {_label(like)}")
            deliver(packet[_LABEL:].view(like.dtype).reshape(like.shape))

        return Message(self, request, packet, place, unpack)

    def has_left(self, place: int) -> bool:
        return self._heard[place].Test()

    def is_exhausted(self, place: int) -> bool:
        """Whether that rank has left, and all that it sent has been received."""
        return self.has_left(place) and self.received[place] >= self._last_counts[place]

    def leave(self) -> None:
        self._said = [self.comm.Isend(self.sent[i : i + 1], i, _FAREWELL_TAG) for i in self.others]

    def settled(self) -> bool:
        """Whether every rank has left. Then nothing more can arrive, so the open receives are withdrawn."""
        if not self.mpi.Request.Testall([*self._said, *self._heard.values()]):
            return False
        for each in list(self.pending):
            each.withdraw()
        return True

    def _tag(self, tag: int) -> int:
        limit = self.mpi.COMM_WORLD.Get_attr(self.mpi.TAG_UB)
        if not 0 <= tag < limit:
            raise ValueError(f"tag must be from 0 to {limit - 1}, got {tag}")
        return tag + 1


def _label(values: np.ndarray) -> str:
    return f"{values.size} {values.dtype.name} elements"


class Message:
    """One on its way. `place` is the other rank's, which a receive from any rank learns on arrival."""

    def __init__(
        self,
        box: Mailbox,
        request: Any,
        packet: np.ndarray,
        place: int | None,
        unpack: Callable[[], None] | None = None,
    ) -> None:
        self._box, self._request, self._packet, self.place, self._unpack = box, request, packet, place, unpack
        self._error: RuntimeError | None = None
        box.pending.add(self)

    def has_arrived(self) -> bool:
        """Raises if it did not fit."""
        if self in self._box.pending:
            self._poll()
        if self._error:
            raise self._error
        return self not in self._box.pending

    def is_stranded(self) -> bool:
        """Whether the other rank has left without taking or sending it."""
        gone = self._box.is_exhausted if self._unpack else self._box.has_left
        return all(map(gone, self._box.others if self.place is None else [self.place])) and not self.has_arrived()

    def withdraw(self) -> None:
        """End a receive that nobody will wait for, lest it swallow a later message."""
        if self._unpack and self in self._box.pending:
            self._request.Cancel()
            self._unpack = None

    def _poll(self) -> None:
        mpi, status = self._box.mpi, self._box.mpi.Status()
        try:
            if not self._request.Test(status):
                return
            if self._unpack:
                self._unpack()
        except mpi.Exception as error:
            if error.Get_error_class() != mpi.ERR_TRUNCATE:
                raise
            self._error = RuntimeError("cannot receive a message that is larger than the tensor")
        except RuntimeError as error:
            self._error = error
        self._box.pending.discard(self)
        if self._unpack:
            self.place = status.source if self.place is None else self.place
            self._box.received[self.place] += 1
