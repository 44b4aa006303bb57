"""The default generator's seed and state."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gradpy.ops.generator import get_rng_state, initial_seed, manual_seed, seed, set_rng_state

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


@contextmanager
def fork_rng(devices: object = None, enabled: bool = True) -> Iterator[None]:
    """Restore the random state after a `with` block. One generator serves all `devices`."""
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)
