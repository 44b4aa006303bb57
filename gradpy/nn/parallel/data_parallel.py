"""`DataParallel`, which scripts wrap around a model whenever they have a GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy.core.devices import DeviceLike
from gradpy.nn.modules.module import Module


class DataParallel(Module):
    """Holds a model as `module` and runs it on one GPU, as PyTorch does on a machine that has one."""

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        if len(device_ids or ()) > 1 or (output_device is not None and [output_device] != list(device_ids or [0])):
            raise NotImplementedError("DataParallel runs on one GPU: give at most one device")
        self.module = module.cuda(device_ids[0]) if device_ids else module
        self.device_ids, self.dim = list(device_ids or [0]), dim

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)
