"""Eigenvalues of symmetric or Hermitian matrices, and singular values, each with or without their vectors.

cpu has LAPACK's. A GPU reflects the matrix to a band, solves that by divide and conquer, and reflects the vectors back.
"""

from __future__ import annotations

from typing import Literal

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.backends.factoring import Factoring, column_major
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.factoring import (
    by_columns,
    halved_diagonal,
    has_lapack,
    identity,
    jointly,
    on_diagonal,
    run,
)
from gradpy.primitives.qr import q_and_r, r_alone, reflected
from gradpy.primitives.record import Jointly

Vectors = Literal["none", "reduced", "full"]


def _band_shape(a: Tensor, task: str) -> list[Layout]:
    *batch, size, _ = a.shape
    steps = (*batch, 2 * size)
    return [contiguous(a.dtype.to_real(), steps), contiguous(a.dtype, (*steps, size)), contiguous(a.dtype, steps)]


def _solved_shape(band: Tensor, task: str, vectors: bool) -> list[Layout]:
    shape = (*band.shape[:-1], band.shape[-1] // 2)
    return [contiguous(band.dtype, shape), column_major(band.dtype, (*shape, shape[-1]))][: 1 + vectors]


BAND = Primitive("band", _band_shape, lambda backend, outs, a, task: run(backend, Factoring(task), outs, [a]))
BAND_VALUES = Primitive(
    "band_values", _solved_shape, lambda backend, outs, band, task, _: run(backend, Factoring(task), outs, [band], 1)
)


def _through_band(a: Tensor, singular: bool, vectors: bool) -> list[Tensor]:
    """The values of a square matrix in order, and its right vectors if they are wanted."""
    op, reduction = ("svd", "bidiagonalise") if singular else ("eigh", "tridiagonalise")
    band, mirrors, weights = bind(BAND, op, backend_of(a), a, reduction)
    values, *found = bind(BAND_VALUES, op, backend_of(a), band, f"{op}_of_band", vectors)
    values, order = values.sort(-1, singular)
    if not vectors:
        return [values]
    ordered = found[0].gather(-1, order.unsqueeze(-2).expand(a.shape)).to(a.dtype)
    return [values, reflected(mirrors[..., 1::2, :].mT, weights[..., 1::2], ordered)]


def eigenpairs(a: Tensor, vectors: bool) -> list[Tensor]:
    """Ascending. Only the lower triangle is read."""
    return bind(EIGH, "eigh", backend_of(a), a, vectors)


def _eigh_shape(a: Tensor, vectors: bool) -> list[Layout]:
    shape = a._array.layout.shape
    return [contiguous(a.dtype.to_real(), shape[:-1]), column_major(a.dtype, shape)][: 1 + vectors]


def _eigh(a: Tensor, vectors: bool) -> list[Tensor]:
    if not a.numel():
        return [a.new_empty(each.shape, dtype=each.dtype) for each in _eigh_shape(a, vectors)]
    half = halved_diagonal(a.tril())
    values, *found = _through_band(half + half.mH, False, vectors)
    return [values, *map(by_columns, found)]


def _eigh_vjp(result: list[Tensor], a: Tensor, vectors: bool) -> Jointly:
    if vectors:
        return jointly(a, _eigh_gradient, result)
    return Jointly([a], lambda grad, _, a: [_eigh_gradient(grad, None, *eigenpairs(a, True))], [a])


def _eigh_gradient(of_values: Tensor | None, of_vectors: Tensor | None, values: Tensor, vectors: Tensor) -> Tensor:
    if of_vectors is None:  # which holds for equal eigenvalues too
        assert of_values is not None
        return vectors * of_values.unsqueeze(-2) @ vectors.mH
    inner = _skew(vectors.mH @ of_vectors) / (2 * gaps(values))
    return vectors @ plus_diagonal(inner, of_values) @ vectors.mH


EIGH = Primitive(
    "eigh",
    shape=_eigh_shape,
    forward=lambda backend, outs, a, vectors: run(backend, Factoring("eigh"), outs, [a]),
    vjp=_eigh_vjp,
    fallback=_eigh,
    fits=has_lapack,
    always_vjp=True,
)


def _skew(x: Tensor) -> Tensor:
    return x - x.mH


def plus_diagonal(x: Tensor, diagonal: Tensor | None) -> Tensor:
    return x if diagonal is None else x + diagonal.unsqueeze(-2) * on_diagonal(x, *x.shape[-2:])


def gaps(values: Tensor) -> Tensor:
    """Each column's value less each row's, with ones on the diagonal."""
    size = values.shape[-1]
    return values.unsqueeze(-2) - values.unsqueeze(-1) + on_diagonal(values, size, size)


def singular_triplets(a: Tensor, vectors: Vectors) -> list[Tensor]:
    """`U`, `S` and `Vh`, or just `S`. Descending."""
    return bind(SVD, "svd", backend_of(a), a, vectors)


def _svd_shape(a: Tensor, vectors: Vectors) -> list[Layout]:
    *batch, rows, columns = a.shape
    k = min(rows, columns)
    values, (left, right) = contiguous(a.dtype.to_real(), (*batch, k)), (rows, columns) if vectors == "full" else (k, k)
    if vectors == "none":
        return [values]
    return [column_major(a.dtype, (*batch, rows, left)), values, column_major(a.dtype, (*batch, right, columns))]


def _svd(a: Tensor, vectors: Vectors) -> list[Tensor]:
    """The left vectors come from a QR factorisation of `A @ V`. With the largest values first, what rounding puts
    above the diagonal of its R is no larger than what it does to `A`."""
    rows, columns = a.shape[-2:]
    if not a.numel():
        made = [a.new_empty(each.shape, dtype=each.dtype) for each in _svd_shape(a, vectors)]
        return [x if x.ndim < a.ndim else by_columns(identity(x, *x.shape[-2:])) for x in made]
    if rows < columns:
        return [x if x.ndim < a.ndim else by_columns(x.mT) for x in reversed(_svd(a.mT, vectors))]
    values, *found = _through_band(a if rows == columns else r_alone(a), True, vectors != "none")
    if not found:
        return [values]
    left, r = q_and_r(a @ found[0], rows if vectors == "full" else columns)
    negative = ((r.real < 0) & on_diagonal(r, *r.shape[-2:])).any(-1).unsqueeze(-2)
    return [by_columns(left.where(~negative, 0 - left)), values, standalone(found[0].mH)]


def _svd_vjp(result: list[Tensor], a: Tensor, vectors: Vectors) -> Jointly:
    if vectors != "none":
        return jointly(a, _svd_gradient, result)
    return Jointly([a], lambda grad, _, a: [_svd_gradient(None, grad, None, *singular_triplets(a, "reduced"))], [a])


def _svd_gradient(
    of_u: Tensor | None, of_values: Tensor | None, of_vh: Tensor | None, u: Tensor, values: Tensor, vh: Tensor
) -> Tensor:
    k, across = values.shape[-1], values.unsqueeze(-2)
    u, v = u[..., :k], vh.mH[..., :k]  # the vectors beyond these are not determined, and have no gradient
    if of_u is None and of_vh is None:  # which holds for equal values too
        assert of_values is not None
        return u * of_values.unsqueeze(-2) @ v.mH
    of_u = u.new_zeros(u.shape) if of_u is None else of_u[..., :k]
    of_v = v.new_zeros(v.shape) if of_vh is None else of_vh.mH[..., :k]
    within_u, within_v = u.mH @ of_u, v.mH @ of_v
    left, right, sums = _skew(within_u), _skew(within_v), across + values.unsqueeze(-1)
    if not u.dtype.is_complex:  # the diagonal is zero, even for a value of zero
        sums = sums + on_diagonal(u, k, k)
    inner = plus_diagonal(((left + right) / gaps(values) + (left - right) / sums) / 2, of_values)
    if u.shape[-2] > k:
        return (u @ inner + _beyond(of_u - u @ within_u, across)) @ v.mH
    if v.shape[-2] > k:
        return u @ (inner @ v.mH + _beyond(of_v - v @ within_v, across).mH)
    return u @ inner @ v.mH


def _beyond(outside: Tensor, values: Tensor) -> Tensor:
    """For the part of a gradient that leaves the vectors' span. An unused vector's value may be zero."""
    return outside / values.masked_fill((values == 0) & (outside == 0).all(-2, True), 1)


SVD = Primitive(
    "svd",
    shape=_svd_shape,
    forward=lambda backend, outs, a, vectors: run(backend, Factoring("svd"), outs, [a]),
    vjp=_svd_vjp,
    fallback=_svd,
    fits=has_lapack,
    always_vjp=True,
)
