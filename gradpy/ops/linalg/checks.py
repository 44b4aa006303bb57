"""What the functions of linear algebra check, and how they pair matrices with right-hand sides."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import shapes
from gradpy.ops.checks import refuse
from gradpy.primitives import placement
from gradpy.primitives.batching import every_sample
from gradpy.primitives.factoring import can_read


class LinAlgError(RuntimeError):
    """A matrix does not have the property that a function needs, such as an inverse."""

    __module__ = "gradpy.linalg"


def check_matrices(name: str, a: Tensor, square: bool = False) -> None:
    if a.ndim < 2:
        raise RuntimeError(f"{name}: expected a tensor with at least 2 dimensions, got shape {list(a.shape)}")
    if square and a.shape[-1] != a.shape[-2]:
        raise RuntimeError(f"{name}: expected batches of square matrices, got shape {list(a.shape)}")
    if not a.dtype._inexact:
        raise NotImplementedError(f"{name}: expected a floating point or complex tensor, got {a.dtype}")


def check_system(name: str, a: Tensor, b: Tensor, left: bool = True, square: bool = True) -> tuple[Tensor, Tensor]:
    """The two sides of `A @ X = B`, or of `X @ A = B`, on one device."""
    check_matrices(name, a, square)
    check_matrices(name, b)
    if a.shape[-2] != b.shape[-2 if left else -1]:
        equation = "AX = B" if left else "XA = B"
        raise RuntimeError(f"{name}: shapes {list(a.shape)} and {list(b.shape)} do not fit the equation {equation}")
    shapes.broadcast(name, a.shape[:-2], b.shape[:-2])
    return placement.together(name, a, b)


def holds_vectors(a: Tensor, b: Tensor) -> bool:
    """Whether a right-hand side is one vector, or one for each matrix."""
    return b.ndim == 1 or (a.ndim > 1 and b.shape == a.shape[:-1])


def broadcasting(a: Tensor, b: Tensor, solve: Callable[[Tensor], Tensor]) -> Tensor:
    """Call `solve` on `b` in the batch shape of `a`. Right-hand sides that share a matrix become more columns."""
    own = a.shape[:-2]
    if b.shape[:-2] == own:
        return solve(b)
    batch = shapes.broadcast("solve", own, b.shape[:-2])
    shared = [d for d, size in enumerate((1,) * (len(batch) - len(own)) + tuple(own)) if size == 1]
    last = list(range(len(batch) - len(shared), len(batch)))
    sides = b.expand(*batch, -1, -1).mT.movedim(shared, last)
    x = solve(sides.reshape(*own, sides.shape[len(batch) - len(shared) : -1].numel(), b.shape[-2]).mT).mT
    return standalone(x.reshape(*sides.shape[:-1], x.shape[-1]).movedim(last, shared).mT)


def raise_on_failure(name: str, info: Tensor, cause: str) -> None:
    """Raise if an element of `info` is not 0. That element takes the place of `{}` in the `cause`.

    This waits for the GPU, so that the error can be caught around the call. A compiled function cannot wait.
    """
    if not can_read(info):
        return refuse(info != 0, f"{name}: {cause.format('n')}", LinAlgError)
    info = every_sample(info)
    codes = info.numpy(force=True).reshape(-1)
    if codes.any():
        first = np.flatnonzero(codes)[0]
        raise LinAlgError(f"{name}: {f'(Batch element {first}): ' if info.ndim else ''}{cause.format(codes[first])}")
