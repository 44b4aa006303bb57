"""Process groups: the default one of all the ranks, and smaller ones."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from gradpy import accelerator
from gradpy.core import devices
from gradpy.core.devices import DeviceLike
from gradpy.distributed import environment, job
from gradpy.distributed.channel import Channel
from gradpy.distributed.constants import default_pg_timeout
from gradpy.distributed.options import Backend, backend_name

_HOW_TO_START = "gradpy's ranks are started by MPI, not by torchrun or multiprocessing: mpiexec -n {} python script.py"


class ProcessGroup:
    """Ranks that call collectives together. `init_process_group` and `new_group` make them."""

    __slots__ = ("_backend", "_channel", "_rank", "_ranks")  # which also keeps `compile` from looking inside

    def __init__(self, ranks: list[int], own_rank: int, backend: str, channel: Channel | None) -> None:
        self._ranks, self._backend = ranks, backend
        self._rank = ranks.index(own_rank) if own_rank in ranks else -1
        self._channel = channel  # None where there is nobody to talk to

    def rank(self) -> int:
        """Return this process's place in the group, or -1 if it is no member."""
        return self._rank

    def size(self) -> int:
        """Return the number of ranks, or -1 if this process is no member."""
        return -1 if self._rank < 0 else len(self._ranks)

    def _place_of(self, name: str, rank: int) -> int:
        """The place in this group of the rank that the job numbers `rank`."""
        if operator.index(rank) not in self._ranks:
            raise ValueError(f"{name}={rank} is not one of the group's ranks, which are {self._ranks}")
        return self._ranks.index(rank)

    def __deepcopy__(self, memo: dict[int, Any]) -> ProcessGroup:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self is not group.WORLD:
            raise RuntimeError("Only the default process group can be pickled")
        return resolved, (None,)


class group:
    """`group.WORLD` is the default process group, or None while there is none."""

    WORLD: ProcessGroup | None = None
    NON_GROUP_MEMBER = -100  # what PyTorch gives a non-member for a group. Here that is a group whose rank is -1.


GroupMember = group


_groups: list[ProcessGroup] = []  # all that have not been destroyed


def resolved(chosen: ProcessGroup | None) -> ProcessGroup:
    """The group that a `group` argument means."""
    if group.WORLD is None:
        raise ValueError("Default process group has not been initialized: call init_process_group first")
    if chosen is None:
        return group.WORLD
    if not isinstance(chosen, ProcessGroup):
        raise TypeError(f"group must be a ProcessGroup or None, got {type(chosen).__name__}")
    if chosen not in _groups:
        raise ValueError("The process group has been destroyed")
    return chosen


def seconds(timeout: timedelta) -> float:
    if not isinstance(timeout, timedelta):
        raise TypeError(f"timeout must be a datetime.timedelta, got {timeout!r}")
    return timeout.total_seconds()


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    *,
    device_id: DeviceLike | None = None,
) -> None:
    """Join the processes that `mpiexec` started. Without `mpiexec`, this process is a group of one.

    Every `backend` is MPI, which needs no `init_method` to find the ranks. `world_size` and `rank`, if given, must be
    MPI's. A collective raises if it waits longer than `timeout`, 30 minutes by default. `device_id` chooses the GPU.
    """
    if group.WORLD is not None:
        raise ValueError("The default process group cannot be initialized twice: call destroy_process_group first")
    name, limit = backend_name(backend), seconds(default_pg_timeout if timeout is None else timeout)
    everyone = job.everyone() if environment.launched() else None
    own, size = (everyone.comm.rank, everyone.comm.size) if everyone else (0, 1)
    _check_place(own, size, rank, world_size)
    channel, local_place = None, (0, 1)
    if everyone and size > 1:
        comm = everyone.agree("init_process_group", limit).Dup()
        channel, local_place = job.open_channel(comm, everyone.ranks, limit), job.local_place(comm)
    environment.publish(own, size, *local_place)
    if device_id is not None and devices.device(device_id).type == "gpu":
        accelerator.set_device_index(device_id)
    group.WORLD = ProcessGroup(list(range(size)), own, name, channel)
    _groups.append(group.WORLD)


def _check_place(own: int, size: int, rank: int, world_size: int) -> None:
    if world_size not in (-1, size):
        raise ValueError(f"world_size={world_size}, but the job has {size}. {_HOW_TO_START.format(world_size)}")
    if (expected := environment.expected_size()) not in (None, size):
        other_mpi = "Use the mpiexec of the MPI library that mpi4py loads."
        advice = other_mpi if environment.launched() else _HOW_TO_START.format(expected)
        raise RuntimeError(f"WORLD_SIZE is {expected}, but the job has {size}. {advice}")
    if rank not in (-1, own):
        raise ValueError(f"rank={rank}, but this process is rank {own} of {size}")


def new_group(
    ranks: Iterable[int] | None = None, timeout: timedelta | None = None, backend: str | None = None
) -> ProcessGroup:
    """Return a group of some of the ranks. Every rank must call this. Its collectives do nothing in a non-member."""
    world = resolved(None)
    members = world._ranks if ranks is None else sorted(world._place_of("rank", each) for each in ranks)
    if len(set(members)) < len(members):
        raise ValueError(f"ranks must not repeat, got {members}")
    name = world._backend if backend is None else backend_name(backend)
    limit, channel = seconds(default_pg_timeout if timeout is None else timeout), None
    if world._channel:
        talks = world.rank() in members and len(members) > 1
        comm = world._channel.agree(f"new_group({members})").Split(0 if talks else job.mpi().UNDEFINED, world.rank())
        channel = job.open_channel(comm, members, limit) if talks else None
    _groups.append(ProcessGroup(members, world.rank(), name, channel))
    return _groups[-1]


def new_subgroups(
    group_size: int | None = None,
    group: ProcessGroup | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
) -> tuple[ProcessGroup, list[ProcessGroup]]:
    """Split the ranks into runs of `group_size`, by default one machine's. Return this rank's group, and them all."""
    ranks = resolved(group)._ranks
    size = int(os.environ["LOCAL_WORLD_SIZE"]) if group_size is None else group_size
    if size < 1 or len(ranks) % size:
        raise ValueError(f"group_size={size} does not divide the {len(ranks)} ranks")
    groups = [new_group(ranks[start : start + size], timeout, backend) for start in range(0, len(ranks), size)]
    return max(groups, key=ProcessGroup.rank), groups


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Leave a group, or by default every group. A rank that goes on to call a collective in it gets an error."""
    if not is_initialized():
        raise AssertionError("There is no process group to destroy: init_process_group has not been called")
    _destroy(resolved(group))


def _destroy(chosen: ProcessGroup) -> None:
    for each in list(_groups) if chosen is group.WORLD else [chosen]:
        _groups.remove(each)
        if each._channel:
            each._channel.leave()
    if chosen is group.WORLD:
        group.WORLD = None


def is_initialized() -> bool:
    """Return whether there is a default process group."""
    return group.WORLD is not None


def is_available() -> bool:
    """Return True: a group of one needs nothing, and a larger one says what it lacks."""
    return True


is_gloo_available = is_mpi_available = is_nccl_available = is_ucc_available = is_xccl_available = is_available


def is_torchelastic_launched() -> bool:
    """Return whether torchrun started this process, which then cannot join other ranks."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_backend_available(backend: str) -> bool:
    """Return whether `init_process_group` takes that name."""
    return backend.lower() in list(Backend)


def get_rank(group: ProcessGroup | None = None) -> int:
    """Return this process's number in the group, from 0, or -1 if it is no member."""
    return resolved(group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    """Return the number of processes in the group, or -1 if this one is no member."""
    return resolved(group).size()


def get_backend(group: ProcessGroup | None = None) -> str:
    """Return the backend that was asked for, or "mpi" if none was."""
    return resolved(group)._backend


def get_process_group_ranks(group: ProcessGroup | None = None) -> list[int]:
    """Return the job's numbers for the group's ranks, in order."""
    return list(resolved(group)._ranks)


def get_group_rank(group: ProcessGroup, global_rank: int) -> int:
    """Return the place in the group of the rank that the job numbers `global_rank`."""
    return resolved(group)._place_of("global_rank", global_rank)


def get_global_rank(group: ProcessGroup, group_rank: int) -> int:
    """Return the job's number for the rank at that place in the group."""
    if group_rank not in range(len(ranks := resolved(group)._ranks)):
        raise ValueError(f"a group of {len(ranks)} ranks has no place {group_rank}")
    return ranks[group_rank]


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    """Return this process's number among those on its machine, or `fallback_rank` outside a job."""
    if (rank := os.environ.get("LOCAL_RANK", fallback_rank)) is None:
        raise RuntimeError("LOCAL_RANK is not set: start the script with mpiexec, or give a fallback_rank")
    return int(rank)
