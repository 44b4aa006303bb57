"""The seam for a function whose parts need different precisions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from gradpy._tensor.dispatch import hand_over, mode_is_open, overriding

F = TypeVar("F", bound=Callable[..., Any])


def composite(function: F) -> F:
    """Like `overridable`, but autocast stays on, and treats each op inside by its own rule."""

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        takers = overriding((*args, *kwargs.values()))
        return hand_over(public, takers, args, kwargs) if takers or mode_is_open() else function(*args, **kwargs)

    return cast(F, public)
