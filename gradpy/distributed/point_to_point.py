"""Tensors and objects from one rank to another. Messages between two ranks with one `tag` arrive in order.

`dst` and `src` number the ranks as the whole job does. `group_dst` and `group_src` are places in the group.
"""

from __future__ import annotations

import functools
import operator
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core.devices import DeviceLike
from gradpy.distributed.channel import Channel, RankLeftError, wait_until
from gradpy.distributed.collectives import check_tensor, room_for, write
from gradpy.distributed.groups import ProcessGroup, get_global_rank, resolved, seconds
from gradpy.distributed.mailbox import Message
from gradpy.distributed.objects import pickled
from gradpy.distributed.work import Work
from gradpy.ops.from_data import from_numpy
from gradpy.primitives.memory import values_of


class _Transfer(Work):
    """A message on its way. A received one is written into its tensor by the call that finds it has arrived."""

    def __init__(self, call: str, channel: Channel, message: Message) -> None:
        self._call, self._channel, self._message = call, channel, message

    def wait(self, timeout: timedelta | None = None) -> bool:
        message, limit = self._message, self._channel.timeout if timeout is None else seconds(timeout)
        if not wait_until(lambda: message.has_arrived() or message.is_stranded(), limit):
            raise RuntimeError(f"{self._call} timed out after {limit:g} seconds, waiting for the other rank")
        if not message.has_arrived():
            who = "every other rank" if message.place is None else f"rank {self._source_rank()}"
            raise RankLeftError(f"{self._call} cannot finish: {who} has exited or destroyed its process group")
        return True

    def is_completed(self) -> bool:
        return self._message.has_arrived()

    def _source_rank(self) -> int:
        return -1 if self._message.place is None else self._channel.ranks[self._message.place]


def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Work | None:
    """Start sending the tensor's present values, and return what to `wait` on."""
    check_tensor("send", tensor)
    if (members := resolved(group)).rank() < 0:
        return None
    channel, place = _other("send", members, "dst", dst, group_dst)
    if place is None:
        raise ValueError("send: dst or group_dst must be given")
    return _Transfer("send", channel, channel.mailbox.send(values_of(tensor), place, operator.index(tag)))


def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> _Transfer | None:
    """Start receiving from `src`, or from any rank. The tensor holds the message once `wait` has returned."""
    check_tensor("recv", tensor)
    if (members := resolved(group)).rank() < 0:
        return None
    channel, place = _other("recv", members, "src", src, group_src)
    message = channel.mailbox.receive(room_for(tensor), place, operator.index(tag), functools.partial(write, tensor))
    return _Transfer("recv", channel, message)


def send(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """Send a tensor to rank `dst`. This may wait until that rank receives it."""
    if work := isend(tensor, dst, group, tag, group_dst):
        work.wait()


def recv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Overwrite a tensor with one of its dtype and size from rank `src`, or from any. Return the sender's rank."""
    if (work := irecv(tensor, src, group, tag, group_src)) is None:
        return -1
    try:
        work.wait()
    finally:
        work._message.withdraw()
    return work._source_rank()


def _other(
    call: str, group: ProcessGroup, name: str, rank: int | None, place: int | None
) -> tuple[Channel, int | None]:
    """The channel to the other rank, and its place there."""
    if rank is not None and place is not None:
        raise ValueError(f"{call}: give {name} or group_{name}, not both")
    rank = rank if place is None else get_global_rank(group, place)
    place = None if rank is None else group._place_of(name, rank)
    if group._channel is None or place == group.rank():
        raise ValueError(f"{call}: {name} must be another rank than this one")
    group._channel.require_open(call)
    return group._channel, place


@dataclass
class P2POp:
    """The arguments of one `isend` or `irecv`, which is `op`, for `batch_isend_irecv`."""

    op: Callable[..., Work | None]
    tensor: Tensor
    peer: int | None = None
    group: ProcessGroup | None = None
    tag: int = 0
    group_peer: int | None = None

    def __post_init__(self) -> None:
        if self.op not in (isend, irecv):
            raise ValueError(f"P2POp: op must be isend or irecv, got {self.op!r}")
        check_tensor("P2POp", self.tensor)


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> list[Work]:
    """Start several sends and receives, and return what to `wait` on."""
    if not isinstance(p2p_op_list, list) or not all(isinstance(each, P2POp) for each in p2p_op_list):
        raise ValueError("batch_isend_irecv: expected a list of P2POp")
    started = (each.op(each.tensor, each.peer, each.group, each.tag, each.group_peer) for each in p2p_op_list)
    return [each for each in started if each]


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: ProcessGroup | None = None,
    device: DeviceLike | None = None,
    group_dst: int | None = None,
) -> None:
    """Send the items of a list to rank `dst`, as a pickle. They pass through no `device`."""
    data = np.frombuffer(bytearray(pickled(list(object_list))), np.uint8)
    for each in np.array([len(data)]), data:
        send(from_numpy(each), dst, group, group_dst=group_dst)


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: ProcessGroup | None = None,
    device: DeviceLike | None = None,
    group_src: int | None = None,
) -> int:
    """Replace the items of a list with as many from rank `src`, or from any. Return the sender's rank."""
    size = np.zeros(1, np.int64)
    if (sender := recv(from_numpy(size), src, group, group_src=group_src)) >= 0:
        data = np.empty(size, np.uint8)
        recv(from_numpy(data), sender, group)
        if len(items := pickle.loads(data.data)) != len(object_list):
            raise RuntimeError(f"recv_object_list: {len(items)} objects arrived for a list of {len(object_list)}")
        object_list[:] = items
    return sender
