"""The versions that scripts compare against."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any


def _numbers(version: Any) -> tuple[int, ...]:
    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    numbers = [int(each) for each in re.findall(r"\d+", text.partition("+")[0])]
    return (*numbers, 0, 0, 0)[:3]


def _by_number(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda self, other: compare(_numbers(self), _numbers(other))


class Version(str):
    """A string that is ordered by its numbers, so that 2.13 comes after "2.4" and after (2, 4)."""

    __lt__, __le__, __gt__, __ge__ = map(_by_number, (operator.lt, operator.le, operator.gt, operator.ge))

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


# The releases whose behaviour gradpy follows.
TORCH, TORCHVISION = Version("2.13.0+gradpy"), Version("0.28.0+gradpy")
