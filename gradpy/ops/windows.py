"""Windows, which taper the frames of a signal. A periodic one is a symmetric one that has lost its last point."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Unpack

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.creation import Options, arange, finish, resolve
from gradpy.ops.declare import FUNCTION, op

Curve = Callable[[Tensor, int], Tensor]  # of each point's distance from the middle, and the distance between the ends


def sampled(name: str, length: int, periodic: bool, options: Options, curve: Curve) -> Tensor:
    """The window that a curve describes."""
    backend, dtype = resolve(name, options, dtypes.default())
    if operator.index(length) < 0:
        raise RuntimeError(f"{name} requires a non-negative window length, got {length}")
    if not dtype._inexact:
        raise RuntimeError(f"{name} expects a floating point dtype, got {dtype}")
    span = length if periodic and length > 1 else length - 1
    places = arange(length, dtype=dtypes.accumulator(dtype.to_real()), device=backend.device)
    return finish(curve(places - span / 2, span).to(dtype), options)


def tapered(curve: Callable[[Tensor], Tensor]) -> Curve:
    """For a function of -1 to 1. A window of a single point lets it through."""
    return lambda offsets, span: curve(offsets / (span / 2)) if span > 0 else offsets.new_ones(offsets.shape)


def cosines(weights: Sequence[float]) -> Curve:
    return tapered(lambda x: sum((w * (x * (k * math.pi)).cos() for k, w in enumerate(weights)), x.new_zeros(x.shape)))


def bessel(beta: float) -> Curve:
    return tapered(lambda x: (beta * ((1 - x) * (1 + x)).sqrt()).i0() / x.new_full((), beta).i0())


TRIANGLE, BLACKMAN = tapered(lambda x: 1 - abs(x)), cosines([0.42, 0.5, 0.08])


@op(FUNCTION)
def bartlett_window(window_length: int, periodic: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return a triangular window."""
    return sampled("bartlett_window", window_length, periodic, options, TRIANGLE)


@op(FUNCTION)
def blackman_window(window_length: int, periodic: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return Blackman's window of two cosines."""
    return sampled("blackman_window", window_length, periodic, options, BLACKMAN)


@op(FUNCTION)
def hamming_window(
    window_length: int, periodic: bool = True, alpha: float = 0.54, beta: float = 0.46, **options: Unpack[Options]
) -> Tensor:
    """Return `alpha` less `beta` times one period of a cosine."""
    return sampled("hamming_window", window_length, periodic, options, cosines([alpha, beta]))


@op(FUNCTION)
def hann_window(window_length: int, periodic: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return one period of a cosine, which rises from 0 to 1 and falls again."""
    return sampled("hann_window", window_length, periodic, options, cosines([0.5, 0.5]))


@op(FUNCTION)
def kaiser_window(window_length: int, periodic: bool = True, beta: float = 12.0, **options: Unpack[Options]) -> Tensor:
    """Return Kaiser's window, which is narrower for a larger `beta`."""
    return sampled("kaiser_window", window_length, periodic, options, bessel(beta))
