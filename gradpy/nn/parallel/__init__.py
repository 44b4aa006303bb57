"""Wrappers that scripts use to train on several GPUs."""

from gradpy.nn.parallel.data_parallel import DataParallel
from gradpy.nn.parallel.distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel"]
