"""Several processes that train one model. `mpiexec` starts them, and MPI carries their tensors."""

from gradpy.distributed import job, nn
from gradpy.distributed.collectives import (
    all_gather,
    all_gather_into_tensor,
    all_reduce,
    barrier,
    broadcast,
    gather,
    monitored_barrier,
    reduce,
    scatter,
)
from gradpy.distributed.exchanges import all_to_all, all_to_all_single, reduce_scatter, reduce_scatter_tensor
from gradpy.distributed.groups import (
    GroupMember,
    ProcessGroup,
    destroy_process_group,
    get_backend,
    get_global_rank,
    get_group_rank,
    get_node_local_rank,
    get_process_group_ranks,
    get_rank,
    get_world_size,
    group,
    init_process_group,
    is_available,
    is_backend_available,
    is_gloo_available,
    is_initialized,
    is_mpi_available,
    is_nccl_available,
    is_torchelastic_launched,
    is_ucc_available,
    is_xccl_available,
    new_group,
    new_subgroups,
)
from gradpy.distributed.objects import all_gather_object, broadcast_object_list, gather_object, scatter_object_list
from gradpy.distributed.options import Backend, ReduceOp
from gradpy.distributed.point_to_point import (
    P2POp,
    batch_isend_irecv,
    irecv,
    isend,
    recv,
    recv_object_list,
    send,
    send_object_list,
)
from gradpy.distributed.work import Work

__all__ = [
    "Backend", "ProcessGroup", "ReduceOp", "Work", "all_gather", "all_gather_into_tensor", "all_gather_object",
    "all_reduce", "barrier", "broadcast", "broadcast_object_list", "destroy_process_group", "gather", "gather_object",
    "get_backend", "get_rank", "get_world_size", "group", "init_process_group", "is_available", "is_gloo_available",
    "is_initialized", "is_mpi_available", "is_nccl_available", "new_group", "reduce", "scatter", "scatter_object_list",
    "GroupMember", "get_global_rank", "get_group_rank", "get_node_local_rank", "get_process_group_ranks",
    "is_backend_available", "is_torchelastic_launched", "is_ucc_available", "is_xccl_available",
    "monitored_barrier", "new_subgroups", "nn",
    "all_to_all", "all_to_all_single", "reduce_scatter", "reduce_scatter_tensor",
    "P2POp", "batch_isend_irecv", "irecv", "isend", "recv", "recv_object_list", "send", "send_object_list",
]  # fmt: skip

job.prepare()
