"""A scan by any associative function. Models turn to it while they are being compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy import cat
from gradpy.core import pytree


def associative_scan(
    combine_fn: Callable[[Any, Any], Any], xs: Any, dim: int, reverse: bool = False, combine_mode: str = "pointwise"
) -> Any:
    """Return the running results of `combine_fn` along `dim`, over spans that double."""
    leaves, tree = pytree.flatten(xs)
    rows = [each.movedim(dim, 0).flip(0) if reverse else each.movedim(dim, 0) for each in leaves]
    span = 1
    while span < len(rows[0]):
        earlier, later = (pytree.unflatten([x[part] for x in rows], tree) for part in (slice(-span), slice(span, None)))
        rows = [cat([x[:span], y]) for x, y in zip(rows, pytree.leaves(combine_fn(earlier, later)))]
        span *= 2
    return pytree.unflatten([(each.flip(0) if reverse else each).movedim(0, dim) for each in rows], tree)
