"""PyTorch's path to the functions that make batches."""

from gradpy.utils.data.collate import default_collate, default_convert

__all__ = ["default_collate", "default_convert"]
