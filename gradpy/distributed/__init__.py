"""Several processes that train one model. `mpiexec` starts them, and MPI carries their tensors."""

from gradpy.distributed import job
from gradpy.distributed.collectives import (
    all_gather,
    all_gather_into_tensor,
    all_reduce,
    barrier,
    broadcast,
    gather,
    reduce,
    scatter,
)
from gradpy.distributed.groups import (
    ProcessGroup,
    destroy_process_group,
    get_backend,
    get_rank,
    get_world_size,
    group,
    init_process_group,
    is_available,
    is_gloo_available,
    is_initialized,
    is_mpi_available,
    is_nccl_available,
    new_group,
)
from gradpy.distributed.objects import all_gather_object, broadcast_object_list, gather_object, scatter_object_list
from gradpy.distributed.options import Backend, ReduceOp
from gradpy.distributed.work import Work

__all__ = [
    "Backend", "ProcessGroup", "ReduceOp", "Work", "all_gather", "all_gather_into_tensor", "all_gather_object",
    "all_reduce", "barrier", "broadcast", "broadcast_object_list", "destroy_process_group", "gather", "gather_object",
    "get_backend", "get_rank", "get_world_size", "group", "init_process_group", "is_available", "is_gloo_available",
    "is_initialized", "is_mpi_available", "is_nccl_available", "new_group", "reduce", "scatter", "scatter_object_list",
]  # fmt: skip

job.prepare()
