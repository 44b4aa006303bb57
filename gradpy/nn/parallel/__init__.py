"""Wrappers that scripts use to train on several GPUs."""

from gradpy.nn.parallel.data_parallel import DataParallel

__all__ = ["DataParallel"]
