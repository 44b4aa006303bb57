"""What `torch.distributed` has only as a name."""

from .device_mesh import *  # noqa: F403
from .device_mesh import __all__ as __all__  # type: ignore[attr-defined]
