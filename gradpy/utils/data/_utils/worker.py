"""PyTorch's path to a loader worker's identity."""

from gradpy.utils.data.worker import WorkerInfo, get_worker_info

__all__ = ["WorkerInfo", "get_worker_info"]
