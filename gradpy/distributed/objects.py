"""Collectives on Python objects. They travel as pickles, so the ranks must trust each other."""

from __future__ import annotations

import io
import pickle
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.devices import DeviceLike
from gradpy.distributed.collectives import given_by_root
from gradpy.distributed.groups import ProcessGroup, resolved


def all_gather_object(object_list: list[Any], obj: Any, group: ProcessGroup | None = None) -> None:
    """Put each rank's `obj` at its place in every rank's `object_list`."""
    if (members := resolved(group)).rank() >= 0:
        _check_length("all_gather_object", "object_list", object_list, members)
        object_list[:] = everyones(members, "all_gather_object", obj)


def everyones(group: ProcessGroup, call: str, obj: Any) -> list[Any]:
    packed = pickled(obj)
    return _unpacked(group._channel.agree(call).allgather(packed) if group._channel else [packed])


def gather_object(
    obj: Any, object_gather_list: list[Any] | None = None, dst: int = 0, group: ProcessGroup | None = None
) -> None:
    """Put each rank's `obj` at its place in `object_gather_list`, which only rank `dst` gives."""
    if (members := resolved(group)).rank() < 0:
        return
    root, channel, packed = members._place_of("dst", dst), members._channel, pickled(obj)
    if given_by_root("gather_object", "object_gather_list", object_gather_list, members.rank() == root):
        _check_length("gather_object", "object_gather_list", object_gather_list, members)
    received = channel.agree(f"gather_object(dst={dst})").gather(packed, root) if channel else [packed]
    if object_gather_list:
        object_gather_list[:] = _unpacked(received)


def broadcast_object_list(
    object_list: list[Any], src: int = 0, group: ProcessGroup | None = None, device: DeviceLike | None = None
) -> None:
    """Replace the items of every rank's list with those of rank `src`. They pass through no `device`."""
    if not isinstance(object_list, list):
        raise TypeError(f"broadcast_object_list: object_list must be a list, got {type(object_list).__name__}")
    members = resolved(group)
    root = members._place_of("src", src)
    if members._channel:
        packed = pickled(object_list) if members.rank() == root else None
        comm = members._channel.agree(f"broadcast_object_list(src={src}) of length {len(object_list)}")
        received = comm.bcast(packed, root)
        if packed is None:
            object_list[:] = pickle.loads(received)


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: list[Any] | None = None,
    src: int = 0,
    group: ProcessGroup | None = None,
) -> None:
    """Set the first item of each rank's output list to its item of the input list of rank `src`."""
    if not isinstance(scatter_object_output_list, list) or not scatter_object_output_list:
        raise ValueError("scatter_object_list: scatter_object_output_list must be a list of at least one item")
    if (members := resolved(group)).rank() < 0:
        return
    root, channel, packed = members._place_of("src", src), members._channel, []
    if members.rank() == root:
        given_by_root("scatter_object_list", "scatter_object_input_list", scatter_object_input_list, True)
        _check_length("scatter_object_list", "scatter_object_input_list", scatter_object_input_list, members)
        packed = [pickled(each) for each in scatter_object_input_list or ()]
    received = channel.agree(f"scatter_object_list(src={src})").scatter(packed, root) if channel else packed[0]
    scatter_object_output_list[0] = pickle.loads(received)


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """A GPU tensor arrives on the receiver's own GPU, whatever the number of the sender's."""
        if not (isinstance(obj, Tensor) and obj.is_cuda):
            return NotImplemented
        build, arguments, *rest = obj.__reduce__()
        arguments = tuple("gpu" if isinstance(each, str) and each == str(obj.device) else each for each in arguments)
        return build, arguments, *rest


def pickled(obj: Any) -> bytes:
    """Done before the ranks meet: a failure after that would leave the others waiting."""
    file = io.BytesIO()
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(obj)
    return file.getvalue()


def _unpacked(pickles: list[bytes]) -> list[Any]:
    return [pickle.loads(each) for each in pickles]


def _check_length(call: str, name: str, items: object, group: ProcessGroup) -> None:
    if not isinstance(items, list):
        raise TypeError(f"{call}: {name} must be a list, got {type(items).__name__}")
    if len(items) != group.size():
        raise ValueError(f"{call}: {name} needs an item for each of {group.size()} ranks, but has {len(items)}")
