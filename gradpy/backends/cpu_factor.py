"""Factorisations on cpu."""

from collections.abc import Sequence
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.factoring import Factoring


def factor(backend: Any, task: Factoring, outs: Sequence[Array], args: Sequence[Array]) -> None:
    raise NotImplementedError(task.name)
