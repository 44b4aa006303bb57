"""LU with partial pivoting, and the primitives that are given its results but differentiate by the matrix itself:
solve and inverse, for which that is cheaper, and determinant, for which it holds at singular matrices too."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Backend
from gradpy.backends.factoring import Factoring, column_major
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.concat import joined
from gradpy.primitives.factoring import identity, on_diagonal, run
from gradpy.primitives.jvps import TangentOf, total
from gradpy.primitives.memory import places_along
from gradpy.primitives.pointwise import apply
from gradpy.primitives.record import Jointly, Rule
from gradpy.primitives.saved import save
from gradpy.primitives.triangular import substituted, substituted_right


def factored(a: Tensor, pivot: bool = True) -> list[Tensor]:
    """Both triangles in one matrix, the pivots, and the first step whose pivot was zero."""
    return bind(LU, "lu_factor", backend_of(a), a, pivot)


def _shape(a: Tensor, pivot: bool) -> list[Layout]:
    dtype, shape, _, _ = a._array.layout.fields
    counts = (*shape[:-2], min(shape[-2:])), shape[:-2]
    return [column_major(dtype, shape), *(contiguous(dtypes.int32, each) for each in counts)]


def _forward(backend: Backend, outs: list[Array], a: Tensor, pivot: bool) -> None:
    if not a.numel():
        backend.pointwise(COPY, dtypes.int32, outs[2:], [0])
    run(backend, Factoring("lu", pivot=pivot), outs, [a])


def triangles(lu: Tensor) -> tuple[Tensor, Tensor]:
    rows, steps = lu.shape[-2], min(lu.shape[-2:])
    return lu[..., :steps].tril(-1) + identity(lu, rows, steps), lu[..., :steps, :].triu()


def _vjp(result: list[Tensor], a: Tensor, pivot: bool) -> list[Rule]:
    return [(a, _gradient, *result[:2])]


def _gradient(grad: Tensor, lu: Tensor, pivots: Tensor) -> Tensor:
    """What lies beside or below the square part is a triangular solve with it."""
    (rows, columns), k = lu.shape[-2:], pivots.shape[-1]
    lower, upper = (each.mH for each in triangles(lu[..., :k, :k]))
    of_lower = of_upper = grad[..., :k, :k]
    if columns > k:
        rest = substituted(lower, grad[..., k:], upper=True, unit=True)
        of_lower = of_lower - rest @ lu[..., k:].mH
    elif rows > k:
        rest = substituted_right(grad[..., k:, :], upper, upper=False)
        of_upper = of_upper - lu[..., k:, :].mH @ rest
    inner = (lower @ of_lower.tril(-1)).tril(-1) + (of_upper.triu() @ upper).triu()
    result = substituted_right(substituted(lower, inner, upper=True, unit=True), upper, upper=False)
    if rows != columns:
        result = joined("cat", [result, rest], lu.ndim - 1 - (rows > k), False)
    return unordered(result, row_order(pivots, rows))


LU = Primitive("lu", shape=_shape, forward=_forward, vjp=_vjp, auxiliary=2)


def row_order(pivots: Tensor, rows: int) -> Tensor:
    """For each row of the factors, the row of the matrix that it came from."""
    return bind(ORDER, "lu_unpack", backend_of(pivots), pivots, rows)


ORDER = Primitive(
    "pivot_order",
    shape=lambda pivots, rows: contiguous(dtypes.int32, (*pivots.shape[:-1], rows)),
    forward=lambda backend, out, pivots, rows: run(backend, Factoring("order"), [out], [pivots], rank=1),
)


def unordered(x: Tensor, order: Tensor) -> Tensor:
    """Puts each row back where it came from."""
    return x.scatter(-2, order.unsqueeze(-1).expand(x.shape), x)


def through_factors(lu: Tensor, order: Tensor, b: Tensor, adjoined: bool) -> Tensor:
    """The `X` for which `A @ X`, or `A.mH @ X`, is `B`."""
    if adjoined:
        lu = lu.mH
        return unordered(substituted(lu, substituted(lu, b, upper=False), upper=True, unit=True), order)
    b = b.gather(-2, order.unsqueeze(-1).expand(b.shape))
    return substituted(lu, substituted(lu, b, upper=False, unit=True), upper=True)


def solved(a: Tensor, b: Tensor, lu: Tensor, order: Tensor, adjoined: bool = False) -> Tensor:
    return bind(SOLVE, "solve", backend_of(a), a, b, lu, order, adjoined)


def _solve_vjp(result: Tensor, a: Tensor, b: Tensor, lu: Tensor, order: Tensor, adjoined: bool) -> Jointly:
    return Jointly([a, b], _solve_gradients, [a, save(result, 0) if a.requires_grad else None, lu, order, adjoined])


def _solve_gradients(
    grad: Tensor, wanted: Sequence[bool], a: Tensor, x: Tensor, lu: Tensor, order: Tensor, adjoined: bool
) -> list[Tensor | None]:
    of_b = solved(a, grad, lu, order, not adjoined)
    if not wanted[0]:
        return [None, of_b]
    return [-x @ of_b.mH if adjoined else -of_b @ x.mH, of_b]


def _solve_jvp(
    result: Tensor, tangent_of: TangentOf, a: Tensor, b: Tensor, lu: Tensor, order: Tensor, adjoined: bool
) -> Tensor | None:
    of_a = tangent_of(a)
    side = total(tangent_of(b), None if of_a is None else -(of_a.mH if adjoined else of_a) @ result)
    return None if side is None else solved(a, side, lu, order, adjoined)


SOLVE = Primitive(
    "solve",
    vjp=_solve_vjp,
    jvp=_solve_jvp,
    fallback=lambda a, b, lu, order, adjoined: through_factors(lu, order, b, adjoined),
    always_vjp=True,
)


def inverted(a: Tensor, lu: Tensor, order: Tensor) -> Tensor:
    return bind(INVERSE, "inv", backend_of(a), a, lu, order)


INVERSE = Primitive(
    "inverse",
    vjp=lambda result, a, lu, order: [(a, lambda grad, inverse: -inverse.mH @ grad @ inverse.mH, result)],
    fallback=lambda a, lu, order: through_factors(lu, order, identity(a, a.shape[-1]), False),
    always_vjp=True,
)

_SWAP_SIGN = Formula("det", lambda pivot, step: s.where(s.eq(pivot, step + 1), 1, -1), 2)


def signed_diagonal(lu: Tensor, pivots: Tensor) -> Tensor:
    """Its product is the determinant."""
    steps = places_along(pivots, tuple(pivots.shape), pivots.ndim - 1)
    return lu.diagonal(0, -2, -1) * apply(_SWAP_SIGN, pivots, steps)


def determinant(a: Tensor, lu: Tensor, pivots: Tensor) -> Tensor:
    return bind(DETERMINANT, "det", backend_of(a), a, lu, pivots)


def _product(a: Tensor, lu: Tensor, pivots: Tensor) -> Tensor:
    return signed_diagonal(lu, pivots).prod(-1)


def _cofactors(grad: Tensor, a: Tensor, lu: Tensor, pivots: Tensor) -> Tensor:
    """They are `det(A) * inv(A).mT`. A zero pivot is moved by a rounding error, which cancels between the two."""
    if not (size := a.shape[-1]):
        return a
    largest = lu.triu().abs().amax((-2, -1), True)
    nudge = largest.masked_fill(largest == 0, 1) * dtypes.finfo(largest.dtype).eps
    lu = lu + nudge * ((lu == 0) & on_diagonal(a, size, size))
    scale = grad * determinant(a, lu, pivots).conj()
    return solved(a, identity(a, size) * scale[..., None, None], lu, row_order(pivots, size), adjoined=True)


DETERMINANT = Primitive(
    "det",
    vjp=lambda result, a, lu, pivots: [(a, _cofactors, a, lu, pivots)],
    fallback=_product,
    always_vjp=True,
)
