"""Eigenvalues of any square matrix, with or without their vectors. Only cpu computes them."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.backends.factoring import Factoring, column_major
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.factoring import jointly, run
from gradpy.primitives.lu import factored, row_order, solved
from gradpy.primitives.record import Jointly
from gradpy.primitives.spectral import gaps, plus_diagonal


def general_eigenpairs(a: Tensor, vectors: bool) -> list[Tensor]:
    return bind(EIG, "eig", backend_of(a), a, vectors)


def _shape(a: Tensor, vectors: bool) -> list[Layout]:
    dtype, shape = a.dtype.to_complex(), a._array.layout.shape
    return [contiguous(dtype, shape[:-1]), column_major(dtype, shape)][: 1 + vectors]


def _vjp(result: list[Tensor], a: Tensor, vectors: bool) -> Jointly:
    if vectors:
        return jointly(a, _gradient, result)
    return Jointly([a], lambda grad, _, a: [_gradient(grad, None, *general_eigenpairs(a, True))], [a])


def _gradient(of_values: Tensor | None, of_vectors: Tensor | None, values: Tensor, vectors: Tensor) -> Tensor:
    inner = vectors.new_zeros(vectors.shape)
    if of_vectors is not None:  # less its part along each vector, whose length cannot change
        along = (vectors.conj() * of_vectors).real.sum(-2, True)
        inner = vectors.mH @ (of_vectors - vectors * along) / gaps(values).conj()
    packed, pivots, _ = factored(vectors.detach())
    order = row_order(pivots, values.shape[-1])
    return solved(vectors, plus_diagonal(inner, of_values) @ vectors.mH, packed, order, adjoined=True)


EIG = Primitive(
    "eig", shape=_shape, forward=lambda backend, outs, a, vectors: run(backend, Factoring("eig"), outs, [a]), vjp=_vjp
)
