"""Starts MPI, and ends it in a way that leaves no other rank waiting."""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from types import TracebackType
from typing import Any

from gradpy.distributed import environment
from gradpy.distributed.channel import Channel, RankLeftError, wait_until
from gradpy.distributed.mailbox import Mailbox

_NO_MPI = 'Several processes need mpi4py and an MPI library. In gradpy\'s clone, run: pip install ".[distributed]"'

_channels: list[Channel] = []  # the first spans the job, and outlives every process group
_owns_mpi = False  # false if the script started MPI itself


def prepare() -> None:
    """Runs on import: scripts read torchrun's variables before `init_process_group`, and may fail before it too."""
    if environment.launched():
        environment.adopt()
        if environment.is_rank():
            atexit.register(_finish)
            if environment.lacks_local_place():
                _find_local_place()


def _find_local_place() -> None:
    """The local rank chooses the GPU. Where the launcher gives none, only MPI knows which ranks share a machine."""
    environment.assume_one_machine()
    try:
        comm = everyone().comm
    except RuntimeError:  # without MPI the ranks may still work, each on its own
        return
    if environment.describes(comm.rank, comm.size):
        environment.publish(comm.rank, comm.size, *local_place(comm))


@functools.cache
def mpi() -> Any:
    global _owns_mpi
    started = "mpi4py.MPI" in sys.modules
    try:
        import mpi4py

        if not started:
            mpi4py.rc.finalize = False  # it would finalize in a fork's exit too
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # the latter if it finds no library
        raise RuntimeError(f"{_NO_MPI} ({error})") from None
    _owns_mpi = not started
    return MPI


def everyone() -> Channel:
    """The channel between all the ranks. The first call waits for them to start."""
    if not environment.is_rank():
        raise RuntimeError(
            "A process that a rank started, such as a loader's worker, cannot join the job. "
            'Call init_process_group under `if __name__ == "__main__":`.'
        )
    if not _channels:
        comm = mpi().COMM_WORLD.Dup()  # the script may use the original
        open_channel(comm, list(range(comm.size)), math.inf)
        sys.excepthook = functools.partial(_report_and_abort, sys.excepthook)
    return _channels[0]


def open_channel(comm: Any, ranks: list[int], timeout: float) -> Channel:
    _channels.append(Channel(Mailbox(mpi(), comm), ranks, timeout))
    return _channels[-1]


def local_place(comm: Any) -> tuple[int, int]:
    """This process's rank among those on its machine, and their number."""
    local = comm.Split_type(mpi().COMM_TYPE_SHARED)
    place = local.rank, local.size
    local.Free()
    return place


def _report_and_abort(
    report: Callable[..., Any], kind: type[BaseException], error: BaseException, frames: TracebackType | None
) -> None:
    try:
        report(kind, error, frames)
    finally:
        if environment.is_rank():
            if isinstance(error, RankLeftError):
                time.sleep(1)  # the rank that left may be about to print the real cause
            _abort()


def _abort() -> None:
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
    time.sleep(0.2)  # mpiexec drops the output that it has not yet passed on
    mpi().COMM_WORLD.Abort(1)


def _finish() -> None:
    if not environment.is_rank():
        return
    if not _channels:
        # MPI's start waits for every rank, and mpiexec does not notice one that ends before it. So this one joins now.
        if "mpi4py.MPI" in sys.modules or not find_spec("mpi4py"):
            return
        try:
            everyone()
        except RuntimeError:  # there is no MPI library, for the others either
            return
    if mpi().Is_finalized():
        return
    if any(each.stuck for each in _channels):
        _abort()
    for each in _channels:
        each.leave()
    wait_until(lambda: all(each.settled() and each.mailbox.settled() for each in _channels))
    if _owns_mpi:
        mpi().Finalize()
