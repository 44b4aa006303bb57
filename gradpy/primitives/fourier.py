"""Fourier: the first results of a discrete Fourier transform along a dimension, which is first padded with zeros.

Either side may be real. So this one primitive makes all the transforms, and its gradient is the same in reverse.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.backends.batched import base_of
from gradpy.core import shapes
from gradpy.core.factors import round_length, small_factors
from gradpy.core.layout import Layout, contiguous
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import copied, dense
from gradpy.primitives.jvps import linear
from gradpy.primitives.memory import constant, places_along
from gradpy.primitives.pointwise import apply_contiguous
from gradpy.primitives.record import Rule


class Transform(NamedTuple):
    size: int  # how many points
    kept: int  # how many results
    inverse: bool
    scale: float = 1.0
    real: bool = False  # whether only the real parts of the results are kept


def transformed(x: Tensor, dim: int, how: Transform) -> Tensor:
    """`x` is float32, float64 or complex. Along `dim`, which is not negative, it is cut or padded to the size."""
    if x.shape[dim] > how.size:
        x = x.narrow(dim, 0, how.size)
    if not x.numel():  # a sum of nothing, which keeps the history
        layout = _shape(x, dim, how)
        return copied("fft", x.sum(dim, True).expand(layout.shape), layout)
    if x.is_cuda and small_factors(how.size) is None:
        return _by_convolution(x, dim, how)
    return bind(FOURIER, "fft", backend_of(x), x, dim, how)


# The results that mirror others are left out of a real signal's spectrum, so those others count twice.
_MIRRORED = Formula("irfft", lambda x, at, size: s.where(s.eq(at, 0) | s.eq(2 * at, size), x, x + x), 3)


def from_half(x: Tensor, dim: int, size: int, inverse: bool, scale: float) -> Tensor:
    """The real transform of `size` points, of which `x` has the first half. The rest are their conjugates."""
    half = x.narrow(dim, 0, min(x.shape[dim], size // 2 + 1))
    weighted = apply_contiguous(_MIRRORED, half, places_along(half, tuple(half.shape), dim), size)
    return transformed(weighted, dim, Transform(size, size, inverse, scale, real=True))


def _shape(x: Tensor, dim: int, how: Transform) -> Layout:
    dtype, shape, _, _ = x._array.layout.fields
    return contiguous(dtype.to_real() if how.real else dtype.to_complex(), shapes.replaced(shape, dim, how.kept))


def _forward(backend: Backend, out: Array, x: Tensor, dim: int, how: Transform) -> None:
    backend.fourier(dense(x).around(dim), how.size, how.inverse, how.scale, out.around(dim))


def _vjp(result: Tensor, x: Tensor, dim: int, how: Transform) -> list[Rule]:
    return [
        (x, transformed, dim, Transform(how.size, x.shape[dim], not how.inverse, how.scale, not x.dtype.is_complex))
    ]


FOURIER = Primitive("fourier", shape=_shape, forward=_forward, vjp=_vjp, jvp=linear(transformed))


def _by_convolution(x: Tensor, dim: int, how: Transform) -> Tensor:
    """Bluestein's way to any size: between two products with a chirp, the transform is a convolution of any length."""
    length = round_length(2 * how.size - 1)
    tables = _chirp(cast(Hashable, base_of(backend_of(x))), how.size, length, how.inverse)
    chirp, spectrum = (each.view(-1, *[1] * (x.ndim - 1 - dim)) for each in tables)
    waves = transformed(x * chirp[: x.shape[dim]], dim, Transform(length, length, False)) * spectrum
    result = transformed(waves, dim, Transform(length, how.kept, True, how.scale / length)) * chirp[: how.kept]
    return copied("fft", result, _shape(x, dim, how)) if how.real else result


@lru_cache(maxsize=16)  # few, as they can be large
def _chirp(backend: Backend, size: int, length: int, inverse: bool) -> tuple[Tensor, Tensor]:
    """Also the spectrum of its conjugate, wrapped around `length` points. Both depend on the sizes alone."""
    chirp = np.exp((1j if inverse else -1j) * math.pi / size * (np.arange(size, dtype=np.int64) ** 2 % (2 * size)))
    wrapped = np.concatenate([chirp, np.zeros(length - 2 * size + 1), chirp[:0:-1]]).conj()
    return constant(backend, chirp.astype(np.complex64)), constant(backend, np.fft.fft(wrapped).astype(np.complex64))
