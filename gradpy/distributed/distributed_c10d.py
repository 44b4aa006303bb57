"""PyTorch's second path to the groups and collectives of `gradpy.distributed`."""

from gradpy.distributed import *  # noqa: F403
from gradpy.distributed import __all__ as __all__
from gradpy.distributed.groups import ProcessGroup, resolved


def _get_default_group() -> ProcessGroup:
    return resolved(None)
