"""What other libraries use to make the ranks' models equal."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from gradpy.distributed.collectives import broadcast
from gradpy.distributed.groups import ProcessGroup, get_global_rank


def _sync_module_states(
    module: Any,
    process_group: ProcessGroup,
    broadcast_bucket_size: int,
    src: int,
    params_and_buffers_to_ignore: Container[str],
    broadcast_buffers: bool = True,
) -> None:
    """Copy the parameters and buffers of the rank in place `src` to the others, one at a time."""
    for name, each in [*module.named_parameters(), *(module.named_buffers() if broadcast_buffers else ())]:
        if name not in params_and_buffers_to_ignore:
            broadcast(each, get_global_rank(process_group, src), process_group)
