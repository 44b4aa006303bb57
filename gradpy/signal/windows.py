"""Windows of `M` points under SciPy's names. They are symmetric, as filters want, unless `sym` is false."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Unpack

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.creation import Options
from gradpy.ops.windows import BLACKMAN, TRIANGLE, Curve, bessel, cosines, sampled

__all__ = [
    "bartlett", "blackman", "cosine", "exponential", "gaussian", "general_cosine", "general_hamming", "hamming", "hann",
    "kaiser", "nuttall",
]  # fmt: skip


def _window(name: str, length: int, sym: bool, options: Options, curve: Curve) -> Tensor:
    if length < 0:
        raise ValueError(f"{name} requires a non-negative window length, got M={length}")
    if options.get("dtype") not in (None, dtypes.float32, dtypes.float64):
        raise ValueError(f"{name} expects float32 or float64, got {options['dtype']}")
    return sampled(name, length, not sym, options, curve)


def bartlett(M: int, *, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return a triangular window."""
    return _window("bartlett", M, sym, options, TRIANGLE)


def blackman(M: int, *, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return Blackman's window of two cosines."""
    return _window("blackman", M, sym, options, BLACKMAN)


def cosine(M: int, *, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return half a period of a sine, which would reach zero half a point beyond each end."""
    return _window("cosine", M, sym, options, lambda offsets, span: (offsets * math.pi / (span + 1)).cos())


def exponential(
    M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True, **options: Unpack[Options]
) -> Tensor:
    """Return a window that falls by a factor of e every `tau` points from `center`, by default the middle."""
    if tau <= 0:
        raise ValueError(f"exponential: tau must be positive, got {tau}")
    if sym and center is not None:
        raise ValueError("exponential: center must be None for a symmetric window")

    def curve(offsets: Tensor, span: int) -> Tensor:
        return ((offsets if center is None else offsets + (span / 2 - center)).abs() / -tau).exp()

    return _window("exponential", M, sym, options, curve)


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return a bell curve whose standard deviation is `std` points."""
    if std <= 0:
        raise ValueError(f"gaussian: the standard deviation must be positive, got {std}")
    return _window("gaussian", M, sym, options, lambda offsets, span: (-0.5 * (offsets / std).square()).exp())


def general_cosine(M: int, *, a: Iterable[float], sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return a sum of cosines that peak in the middle. The one that has `k` periods has the weight `a[k]`."""
    if not (weights := list(a)):
        raise ValueError("general_cosine: the coefficients cannot be empty")
    return _window("general_cosine", M, sym, options, cosines(weights))


def general_hamming(M: int, *, alpha: float = 0.54, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return `alpha` less `1 - alpha` times one period of a cosine."""
    return _window("general_hamming", M, sym, options, cosines([alpha, 1 - alpha]))


def hamming(M: int, *, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return one period of a cosine, which rises from 0.08 to 1 and falls again."""
    return _window("hamming", M, sym, options, cosines([0.54, 0.46]))


def hann(M: int, *, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return one period of a cosine, which rises from 0 to 1 and falls again."""
    return _window("hann", M, sym, options, cosines([0.5, 0.5]))


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return Kaiser's window, which is narrower for a larger `beta`."""
    if beta < 0:
        raise ValueError(f"kaiser: beta must not be negative, got {beta}")
    return _window("kaiser", M, sym, options, bessel(beta))


def nuttall(M: int, *, sym: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return Nuttall's window of three cosines, whose side lobes are the lowest of its kind."""
    return _window("nuttall", M, sym, options, cosines([0.3635819, 0.4891775, 0.1365995, 0.0106411]))
