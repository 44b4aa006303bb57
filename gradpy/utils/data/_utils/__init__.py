"""The paths at which PyTorch keeps the loader's parts, and from which scripts import them."""

from gradpy.utils.data._utils import collate, worker

__all__ = ["collate", "worker"]
