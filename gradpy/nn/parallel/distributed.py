"""`DistributedDataParallel`: one copy of a model in each rank, kept equal by averaging their gradients."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import devices, pytree
from gradpy.core.devices import DeviceLike
from gradpy.distributed.groups import ProcessGroup, resolved
from gradpy.engine.grad_mode import is_grad_enabled
from gradpy.engine.repeat import cannot_repeat
from gradpy.nn.modules.lazy import _Lazy
from gradpy.nn.modules.module import Module
from gradpy.nn.parallel import replicas
from gradpy.nn.parallel.reducer import Reducer

_BUCKET_MIB = 25


class DistributedDataParallel(Module):
    """Holds a model as `module`. Each `backward` through it ends by averaging its gradients over the ranks.

    Wrapping copies rank 0's parameters and buffers to the others, unless `init_sync` is false. With
    `broadcast_buffers`, the first call and each one that follows a training call copy the buffers again.
    Gradients travel in buckets of up to `bucket_cap_mb` MiB. Inputs are moved to the one device in `device_ids`.

    Unused parameters are always allowed. `find_unused_parameters`, `gradient_as_bucket_view`, `static_graph`, `dim`
    and `check_reduction` change nothing.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: ProcessGroup | None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        super().__init__()
        self.process_group = group = resolved(process_group)
        if group.rank() < 0:
            raise ValueError("DistributedDataParallel: this rank is not a member of process_group")
        _check_module(module)
        _check_devices(module, device_ids, output_device)
        self.module = module
        self.device_ids, self.output_device = list(device_ids) if device_ids else None, output_device
        self.broadcast_buffers, self.find_unused_parameters = broadcast_buffers, find_unused_parameters
        self.static_graph = static_graph
        self.bucket_bytes_cap = int((_BUCKET_MIB if bucket_cap_mb is None else bucket_cap_mb) * 2**20)
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        self._reducer = Reducer(module, group, self.bucket_bytes_cap)
        if init_sync and group.size() > 1:
            state = [*module.named_parameters(), *(module.named_buffers() if broadcast_buffers else ())]
            replicas.check_alike(state, group)
            replicas.copy_from_first((each for _, each in state), group, self.bucket_bytes_cap)

    @property
    def device(self) -> devices.device:
        """Where the first parameter is."""
        return next(self.module.parameters()).device

    @property
    def reducer(self) -> Reducer:
        """What averages the gradients. Lightning arms it when `backward` runs inside `forward`."""
        return self._reducer

    def _get_ddp_logging_data(self) -> dict[str, Any]:
        return {"world_size": self.process_group.size(), "bucket_cap_bytes": self.bucket_bytes_cap}

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if self.device_ids:
            device = self.device_ids[0]
            args, kwargs = pytree.map(lambda each: each.to(device), (args, kwargs), Tensor)
        if self.process_group.size() == 1:
            return self.module(*args, **kwargs)
        cannot_repeat("calls DistributedDataParallel, which communicates with other processes")
        if self.broadcast_buffers and self.require_forward_param_sync:
            replicas.copy_from_first(self.module.buffers(), self.process_group, self.bucket_bytes_cap)
        result = self.module(*args, **kwargs)
        self.require_forward_param_sync = is_grad_enabled() and self.require_backward_grad_sync
        if self.require_forward_param_sync:
            self._reducer.expect(pytree.leaves(result, Tensor))
        elif is_grad_enabled():
            self._reducer.skip()
        return result

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """A `with` block whose forward passes leave their gradients on each rank, to be averaged with the next ones."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before


def _check_module(module: object) -> None:
    if not isinstance(module, Module):
        raise TypeError(f"DistributedDataParallel needs a Module, got {type(module).__name__}")
    if any(isinstance(each, _Lazy) and each._waiting for each in module.modules()):
        raise RuntimeError("DistributedDataParallel cannot wrap a lazy layer that has no size yet: call the model once")
    if not any(each.requires_grad for each in module.parameters()):
        raise RuntimeError("DistributedDataParallel is not needed: no parameter of the module requires a gradient")
    if any(each.is_meta for each in module.parameters()):
        raise RuntimeError("DistributedDataParallel cannot wrap a module on meta, which has no data")


def _check_devices(module: Module, device_ids: Sequence[DeviceLike] | None, output_device: DeviceLike | None) -> None:
    if len(device_ids or ()) > 1:
        raise ValueError("device_ids can hold only one device: start a rank for each GPU")
    places = {each.device for each in module.parameters()}
    for name, given in ("device_ids", device_ids[0] if device_ids else None), ("output_device", output_device):
        if given is not None and places != {devices.device(given)}:
            found = " and ".join(sorted(map(str, places)))
            raise ValueError(f"{name} names {devices.device(given)}, but the module's parameters are on {found}")
