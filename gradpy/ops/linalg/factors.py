"""Cholesky, LU and QR."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.ops.checks import refuse
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.linalg.checks import check_matrices, raise_on_failure
from gradpy.ops.linalg.results import PLU, QR, CheckedCholesky, CheckedLU, PackedLU, PackedQR
from gradpy.ops.precision import in_float32
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.cholesky import lower_root
from gradpy.primitives.factoring import by_columns, identity
from gradpy.primitives.lu import factored, row_order, triangles, unordered
from gradpy.primitives.qr import packed_qr, q_and_r, r_alone, reflected, reflectors

_INDEFINITE = (
    "The factorization could not be completed because the input is not positive-definite "
    "(the leading minor of order {} is not positive-definite)."
)


@overridable
@in_float32
def cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> CheckedCholesky:
    """Like `cholesky`, but does not wait for the GPU. `info` has the size of the first minor that is not positive."""
    check_matrices("linalg.cholesky", input, square=True)
    lower, info = lower_root(input, bool(upper))
    if check_errors:
        raise_on_failure("linalg.cholesky", info, _INDEFINITE)
    return CheckedCholesky(by_columns(lower.mH) if upper else lower, info)


@overridable
def cholesky(input: Tensor, *, upper: bool = False) -> Tensor:
    """Return the lower triangle `L` for which `L @ L.mH` is a positive-definite matrix, or with `upper`, `L.mH`."""
    return cholesky_ex(input, upper=upper, check_errors=True).L


@overridable
@in_float32
def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> CheckedLU:
    """Like `lu_factor`, but does not wait for the GPU. `info` has the first step, from 1, whose pivot is zero."""
    check_matrices("linalg.lu_factor", A)
    result = CheckedLU(*factored(A, bool(pivot)))
    if check_errors:
        raise_on_failure("linalg.lu_factor", result.info, "U[{0},{0}] is zero, so lu_solve would divide by zero.")
    return result


@overridable
def lu_factor(A: Tensor, *, pivot: bool = True) -> PackedLU:
    """Return `L` and `U` in one matrix, and the row, counted from 1, that each step swapped with its own."""
    return PackedLU(*lu_factor_ex(A, pivot=pivot, check_errors=True)[:2])


@overridable
def lu(A: Tensor, *, pivot: bool = True) -> PLU:
    """Return a permutation and two triangles for which `P @ L @ U` is `A`. Without `pivot`, `P` is empty."""
    return lu_unpack(*lu_factor_ex(A, pivot=pivot)[:2], unpack_pivots=pivot)


def checked_order(name: str, packed: Tensor, pivots: Tensor) -> Tensor:
    """The order of the rows, from pivots that the caller gave."""
    *batch, rows, columns = packed.shape
    if pivots.dtype is not dtypes.int32:
        raise RuntimeError(f"{name}: expected pivots of int32, as lu_factor returns them, got {pivots.dtype}")
    if pivots.size(-1) != min(rows, columns) or list(pivots.shape[:-1]) != batch:
        error = ValueError if name == "lu_unpack" else RuntimeError
        raise error(f"{name}: pivots of shape {list(pivots.shape)} do not fit factors {list(packed.shape)}")
    pivots = placement.move(pivots, backend_of(packed))
    refuse((pivots < 1) | (pivots > rows), f"{name}: pivots must lie between 1 and the number of rows")
    return row_order(pivots, rows)


@op(FUNCTION)
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> PLU:
    """Turn the results of `linalg.lu_factor` into those of `linalg.lu`. What is not asked for is empty."""
    check_matrices("lu_unpack", LU_data)
    p, lower, upper = (LU_data.new_empty(0) for _ in range(3))
    if unpack_pivots:
        p = unordered(identity(LU_data, LU_data.shape[-2]), checked_order("lu_unpack", LU_data, LU_pivots))
    if unpack_data:
        lower, upper = triangles(LU_data)
    return PLU(p, lower, upper)


@overridable
@in_float32
def qr(A: Tensor, mode: str = "reduced") -> QR:
    """Return orthonormal columns and an upper triangle for which `Q @ R` is `A`.

    With `mode="complete"`, `Q` is square, and with `mode="r"` it is empty.
    """
    check_matrices("linalg.qr", A)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"linalg.qr: mode must be 'reduced', 'complete' or 'r', got {mode!r}")
    if mode == "r":
        return QR(A.new_empty(0), r_alone(A))
    return QR(*q_and_r(A, A.shape[-2] if mode == "complete" else min(A.shape[-2:])))


@op
@in_float32
def geqrf(input: Tensor) -> PackedQR:
    """Return the `R` of a QR factorisation with the reflectors that make `Q` below it, and their weights."""
    check_matrices("geqrf", input)
    return PackedQR(*packed_qr(input))


def _checked_reflectors(name: str, packed: Tensor, tau: Tensor) -> tuple[Tensor, Tensor]:
    check_matrices(name, packed)
    if tau.size(-1) > min(packed.shape[-2:]) or tau.shape[:-1] != packed.shape[:-2]:
        raise RuntimeError(f"{name}: tau of shape {list(tau.shape)} does not fit reflectors {list(packed.shape)}")
    packed, tau = placement.together(name, packed, tau)
    return reflectors(packed, tau.shape[-1]), tau


@overridable
@in_float32
def householder_product(input: Tensor, tau: Tensor) -> Tensor:
    """Return the first columns of the `Q` that the results of `geqrf` stand for."""
    vectors, tau = _checked_reflectors("linalg.householder_product", input, tau)
    if input.shape[-2] < input.shape[-1]:
        raise RuntimeError(f"linalg.householder_product: shape {list(input.shape)} has more columns than rows")
    return by_columns(reflected(vectors, tau, identity(vectors, *input.shape[-2:])))


@op
@in_float32
def ormqr(input: Tensor, tau: Tensor, other: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    """Multiply `other`, on its left or its right, by the `Q` that the results of `geqrf` stand for, or by `Q.mH`."""
    vectors, tau = _checked_reflectors("ormqr", input, tau)
    check_matrices("ormqr", other)
    if other.shape[:-2] != input.shape[:-2] or other.shape[-2 if left else -1] != input.shape[-2]:
        raise RuntimeError(f"ormqr: other of shape {list(other.shape)} does not fit reflectors {list(input.shape)}")
    if tau.shape[-1] != min(input.shape[-2:]):
        raise RuntimeError(f"ormqr: tau of shape {list(tau.shape)} lacks weights for reflectors {list(input.shape)}")
    vectors, tau, other = placement.together("ormqr", vectors, tau, other)
    if left:
        return by_columns(reflected(vectors, tau, other, transpose))
    return by_columns(reflected(vectors, tau, other.mH, not transpose).mH)
