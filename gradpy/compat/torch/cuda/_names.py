"""What `torch.cuda` has only as a name."""

from gradpy.compat.lacking import declare

declare(globals(), "CUDAGraph StreamContext graph graph_pool_handle make_graphed_callables")
