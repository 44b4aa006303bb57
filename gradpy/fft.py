"""Discrete Fourier transforms of any length, in O(n log n).

A transform of one dimension first cuts it, or pads it with zeros, to `n` points. One of several does the same to
the sizes `s`, in which -1 keeps a size. `norm` says which direction is divided by the number of points: "backward",
which is the default, or "forward". With "ortho", both are divided by its square root.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Literal, Unpack

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, Shape, integers, wrap_dims
from gradpy.ops.checks import real_dim
from gradpy.ops.creation import Options, arange, finish, resolve
from gradpy.primitives.fourier import Transform, from_half, transformed

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

Sizes = Sequence[int] | None
Kind = Literal["complex", "from_real", "to_real"]

# The power of the number of points that the forward transform is divided by. The inverse takes the rest.
_SHARES = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


def _dims_and_sizes(name: str, kind: Kind, input: Tensor, s: Sizes, dim: Dims | None) -> tuple[Shape, Shape]:
    asked = None if s is None else integers((s,))
    if dim is None and asked is not None and len(asked) > input.ndim:
        raise RuntimeError(f"{name}: got {len(asked)} sizes for a tensor of shape {list(input.shape)}")
    last = range(0 if asked is None else input.ndim - len(asked), input.ndim)
    dims = wrap_dims([real_dim(name, input, each) for each in (last if dim is None else integers((dim,)))], input.ndim)
    if asked is not None and len(asked) != len(dims):
        raise RuntimeError(f"{name}: dim and s must have the same length, got {list(dims)} and {list(asked)}")
    if not dims and kind != "complex":
        raise RuntimeError(f"{name} must transform at least one dimension")
    own = [2 * (input.shape[d] - 1) if kind == "to_real" and d == dims[-1] else input.shape[d] for d in dims]
    return dims, tuple(own if asked is None else [old if new == -1 else new for old, new in zip(own, asked)])


def _many(name: str, kind: Kind, inverse: bool, input: Tensor, s: Sizes, dim: Dims | None, norm: str | None) -> Tensor:
    dims, sizes = _dims_and_sizes(name, kind, input, s, dim)
    if min(sizes, default=1) < 1:
        raise RuntimeError(f"{name}: Invalid number of data points ({min(sizes)}) specified")
    if norm not in _SHARES:
        raise RuntimeError(f"{name}: Invalid normalization mode: {norm!r}. Use 'backward', 'forward' or 'ortho'.")
    if kind == "from_real" and input.is_complex():
        raise RuntimeError(f"{name} expects a real input tensor, but got {input.dtype}")
    x = input.to(dtypes.accumulator(input.dtype if input.dtype._inexact else dtypes.default()))
    if not dims:
        return x.to(x.dtype.to_complex(), copy=True)
    power = _SHARES[norm] - 1 if inverse else -_SHARES[norm]
    # The real side's dimension is the last one. It is halved first, or restored last.
    for at, size in list(zip(dims, sizes))[:: 1 if kind == "to_real" else -1]:
        if kind == "to_real" and at == dims[-1]:
            x = from_half(x, at, size, inverse, size**power)
        else:
            kept = size // 2 + 1 if kind == "from_real" and at == dims[-1] else size
            x = transformed(x, at, Transform(size, kept, inverse, size**power))
    return x


def _one(name: str, kind: Kind, inverse: bool, input: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
    if n == -1:
        raise RuntimeError(f"{name}: Invalid number of data points (-1) specified")
    return _many(name, kind, inverse, input, None if n is None else (n,), operator.index(dim), norm)


@overridable
def fft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the Fourier transform along one dimension."""
    return _one("fft", "complex", False, input, n, dim, norm)


@overridable
def ifft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Undo `fft`."""
    return _one("ifft", "complex", True, input, n, dim, norm)


@overridable
def rfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the first `n // 2 + 1` terms of a real signal's transform. The rest are their conjugates."""
    return _one("rfft", "from_real", False, input, n, dim, norm)


@overridable
def irfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Undo `rfft`. The signal's length `n` is taken to be even unless it is given."""
    return _one("irfft", "to_real", True, input, n, dim, norm)


@overridable
def hfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the real transform of a Hermitian signal of `n` points, given its first half."""
    return _one("hfft", "to_real", False, input, n, dim, norm)


@overridable
def ihfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Undo `hfft`."""
    return _one("ihfft", "from_real", True, input, n, dim, norm)


@overridable
def fft2(input: Tensor, s: Sizes = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `fft`, over two dimensions."""
    return _many("fft2", "complex", False, input, s, dim, norm)


@overridable
def ifft2(input: Tensor, s: Sizes = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `ifft`, over two dimensions."""
    return _many("ifft2", "complex", True, input, s, dim, norm)


@overridable
def rfft2(input: Tensor, s: Sizes = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `rfft`, over two dimensions. Only the last of them is halved."""
    return _many("rfft2", "from_real", False, input, s, dim, norm)


@overridable
def irfft2(input: Tensor, s: Sizes = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `irfft`, over two dimensions. Only the last of them is halved."""
    return _many("irfft2", "to_real", True, input, s, dim, norm)


@overridable
def hfft2(input: Tensor, s: Sizes = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `hfft`, over two dimensions. Only the last of them is halved."""
    return _many("hfft2", "to_real", False, input, s, dim, norm)


@overridable
def ihfft2(input: Tensor, s: Sizes = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `ihfft`, over two dimensions. Only the last of them is halved."""
    return _many("ihfft2", "from_real", True, input, s, dim, norm)


@overridable
def fftn(input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None) -> Tensor:
    """Like `fft`, over any dimensions, by default all."""
    return _many("fftn", "complex", False, input, s, dim, norm)


@overridable
def ifftn(input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None) -> Tensor:
    """Like `ifft`, over any dimensions, by default all."""
    return _many("ifftn", "complex", True, input, s, dim, norm)


@overridable
def rfftn(input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None) -> Tensor:
    """Like `rfft`, over any dimensions, by default all. Only the last of them is halved."""
    return _many("rfftn", "from_real", False, input, s, dim, norm)


@overridable
def irfftn(input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None) -> Tensor:
    """Like `irfft`, over any dimensions, by default all. Only the last of them is halved."""
    return _many("irfftn", "to_real", True, input, s, dim, norm)


@overridable
def hfftn(input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None) -> Tensor:
    """Like `hfft`, over any dimensions, by default all. Only the last of them is halved."""
    return _many("hfftn", "to_real", False, input, s, dim, norm)


@overridable
def ihfftn(input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None) -> Tensor:
    """Like `ihfft`, over any dimensions, by default all. Only the last of them is halved."""
    return _many("ihfftn", "from_real", True, input, s, dim, norm)


def _frequencies(name: str, n: int, d: float, half: bool, options: Options) -> Tensor:
    backend, dtype = resolve(name, options, dtypes.default())
    if not dtype._inexact:
        raise RuntimeError(f"{name} requires a floating point or complex dtype, got {dtype}")
    if operator.index(n) < 0:
        raise RuntimeError(f"{name}: n must not be negative, got {n}")
    cycles = arange(n // 2 + 1 if half else n, dtype=dtypes.int32, device=backend.device)
    if not half:
        cycles = cycles.where(cycles < (n + 1) // 2, cycles - n)
    return finish((cycles.to(dtypes.accumulator(dtype)) / (n * d)).to(dtype), options)


@overridable
def fftfreq(n: int, d: float = 1.0, **options: Unpack[Options]) -> Tensor:
    """Return the frequency of each term of `fft`, for `n` samples that are `d` apart."""
    return _frequencies("fftfreq", n, d, False, options)


@overridable
def rfftfreq(n: int, d: float = 1.0, **options: Unpack[Options]) -> Tensor:
    """Return the frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies("rfftfreq", n, d, True, options)


def _shifted(name: str, input: Tensor, dim: Dims | None, sign: int) -> Tensor:
    dims = [real_dim(name, input, each) for each in (range(input.ndim) if dim is None else integers((dim,)))]
    return input.roll([sign * (input.shape[each] // 2) for each in dims], dims)


@overridable
def fftshift(input: Tensor, dim: Dims | None = None) -> Tensor:
    """Put the terms in the order of their frequencies, with zero in the middle, along `dim` or all dimensions."""
    return _shifted("fftshift", input, dim, 1)


@overridable
def ifftshift(input: Tensor, dim: Dims | None = None) -> Tensor:
    """Undo `fftshift`."""
    return _shifted("ifftshift", input, dim, -1)
