"""Data sets, and loading them in batches."""

from gradpy.utils.data.collate import default_collate, default_convert
from gradpy.utils.data.datasets import Dataset, TensorDataset
from gradpy.utils.data.loader import DataLoader
from gradpy.utils.data.samplers import BatchSampler, RandomSampler, Sampler, SequentialSampler, SubsetRandomSampler

__all__ = [
    "BatchSampler", "DataLoader", "Dataset", "RandomSampler", "Sampler", "SequentialSampler", "SubsetRandomSampler",
    "TensorDataset", "default_collate", "default_convert",
]  # fmt: skip
