"""TorchScript's names for annotations."""

from typing import Dict, List, Optional, Tuple  # noqa: UP035

__all__ = ["BroadcastingList1", "BroadcastingList2", "BroadcastingList3", "Dict", "List", "Optional", "Tuple"]

BroadcastingList1 = BroadcastingList2 = BroadcastingList3 = list
