"""How a tensor would be spread over devices. Libraries put these in tables as they import."""

from dataclasses import dataclass

from gradpy.compat.lacking import declare

declare(globals(), "_StridedShard")


class Placement:
    pass


@dataclass(frozen=True)
class Replicate(Placement):
    pass


@dataclass(frozen=True)
class Shard(Placement):
    dim: int


@dataclass(frozen=True)
class Partial(Placement):
    reduce_op: str = "sum"
