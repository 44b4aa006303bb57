"""The allow-list for generators of random numbers. Each is made afresh, and then given its state."""

from __future__ import annotations

import random
from functools import partial
from typing import Any

import numpy as np

from gradpy.core.unpickler import Allowed, Pending
from gradpy.ops.generator import Generator

_BIT_GENERATORS = {
    "MT19937": "_mt19937",
    "PCG64": "_pcg64",
    "PCG64DXSM": "_pcg64",
    "Philox": "_philox",
    "SFC64": "_sfc64",
}


def allowed(trial: bool) -> dict[str, Any]:
    """In a trial, tensors have no elements."""
    constructors: dict[str, Any] = {
        "numpy.random._pickle.__bit_generator_ctor": lambda *_: Pending(_bits),
        "numpy.random._pickle.__generator_ctor": _generator,
        "numpy.random._pickle.__randomstate_ctor": lambda *_: Pending(_legacy),
        "numpy.random.bit_generator.__pyx_unpickle_SeedSequence": lambda *_: Pending(_seeds),
        "random.Random": lambda: Pending(_pythons),
        "torch._C.Generator": lambda *device: Pending(partial(_ours, Generator(*device), trial)),
    }
    listed: dict[str, Any] = {name: Allowed(name, each) for name, each in constructors.items()}
    kinds = [f"numpy.random.{file}.{name}" for name, file in _BIT_GENERATORS.items()]
    return listed | {name: Allowed(name) for name in (*kinds, "numpy.random.bit_generator.SeedSequence")}


def _bits(state: Any) -> Any:
    state, seeds = state if isinstance(state, tuple) else (state, None)
    name = state["bit_generator"]
    # NumPy would read memory at whatever position it is given.
    fits = 0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4
    if name not in _BIT_GENERATORS or not fits:
        raise ValueError("a generator has a bad state")
    bits = getattr(np.random, name)(seeds if isinstance(seeds, np.random.SeedSequence) else 0)
    bits.state = state
    return bits


def _seeds(state: tuple[Any, ...]) -> Any:
    entropy, spawned, pool, _, key = state[:5]
    if isinstance(entropy, range) or not isinstance(key, tuple) or not isinstance(pool, np.ndarray):
        raise ValueError("a generator has bad seeds")
    return np.random.SeedSequence(entropy, spawn_key=key, pool_size=len(pool), n_children_spawned=spawned)


def _generator(bits: Any, *_: Any) -> Any:
    if isinstance(bits, np.random.BitGenerator):
        return np.random.Generator(bits)
    return Pending(lambda state: np.random.Generator(_bits(state)))  # as NumPy 1 saved it


def _legacy(state: dict[str, Any]) -> Any:
    generator = np.random.RandomState(_bits(state))
    generator.set_state(state)
    return generator


def _pythons(state: tuple[Any, ...]) -> random.Random:
    generator = random.Random(0)
    generator.setstate(state)
    return generator


def _ours(generator: Generator, trial: bool, state: tuple[Any, ...]) -> Generator:
    return generator if trial or state[-1].is_meta else generator.set_state(state[-1])
