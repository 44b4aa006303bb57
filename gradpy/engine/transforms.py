"""Which transforms are under way. While there is none, they cost an op one test of `live`."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from gradpy.backends.batched import Level

if TYPE_CHECKING:
    from gradpy._tensor import Tensor

live: list[None] = []  # an entry for each level of `vmap` and each follower that still exists, in any thread


class Follower(Protocol):
    """Attaches something to tensors, and to all that is computed from them, as forward mode does a tangent."""

    def has(self, x: Tensor) -> bool:
        """Whether something is attached to this tensor."""

    def can_follow(self, primitive: Any) -> bool:
        """If not, it is shown the primitive's fallback."""

    def follow(self, primitive: Any, op: str, result: Any, args: Sequence[Any]) -> None:
        """A primitive has been applied to arguments of which it `has` some."""

    def follow_write(self, primitive: Any, op: str, target: Tensor, args: Sequence[Any]) -> None:
        """The same in place. Arguments that the write has destroyed have been replaced by copies."""


class Tracer(Protocol):
    """Takes over every primitive that its thread applies, in order to write it down, as `onnx.export` does."""

    def bind(self, primitive: Any, op: str, backend: Any, args: Sequence[Any]) -> Any: ...

    def bind_(self, primitive: Any, op: str, target: Tensor, args: Sequence[Any]) -> Tensor: ...

    def allocated(self, x: Tensor) -> None:
        """This tensor is new, and its elements are arbitrary."""

    def updating(self, op: str, target: Tensor) -> None:
        """A kernel that is no primitive is about to write this tensor."""

    def read(self, x: Tensor) -> Any:
        """The elements, for the host."""


class _Open(threading.local):
    tracer: Tracer | None = None
    levels: tuple[Level, ...] = ()  # of `vmap`, innermost last
    followers: tuple[Follower, ...] = ()
    reverse = 0  # calls of `func.vjp`


current = _Open()


def count_as_live(owner: object) -> None:
    live.append(None)
    weakref.finalize(owner, live.pop)


def under_way() -> bool:
    """Whether this thread is inside a `vmap`, or has a follower."""
    return bool(live and (current.levels or current.followers))


@contextmanager
def reopened(levels: tuple[Level, ...], reverse: int) -> Iterator[None]:
    """A `with` block that repeats work from where `current` had these values."""
    outer, ended = (current.levels, current.reverse), [each for each in levels if each.ended]
    current.levels, current.reverse = levels, reverse
    try:
        for each in ended:
            each.ended = False
        yield
    finally:
        current.levels, current.reverse = outer
        for each in ended:
            each.ended = True


def followers_of(values: Sequence[Any]) -> list[Follower]:
    tensors = [each for each in values if hasattr(type(each), "_array")]
    return [each for each in current.followers if any(map(each.has, tensors))]


@contextmanager
def followed_by(followers: tuple[Follower, ...]) -> Iterator[None]:
    outer, current.followers = current.followers, followers
    try:
        yield
    finally:
        current.followers = outer


def outside(follower: Follower) -> Any:
    """A `with` block for a follower's own work, which only those that began before it see."""
    return followed_by(current.followers[: current.followers.index(follower)])
