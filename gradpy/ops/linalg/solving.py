"""Square systems, inverses and determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core.shapes import wrap_dims
from gradpy.ops.declare import op
from gradpy.ops.linalg.checks import broadcasting, check_matrices, check_system, holds_vectors, raise_on_failure
from gradpy.ops.linalg.factors import checked_order
from gradpy.ops.linalg.results import Checked, CheckedInverse, SignAndLog
from gradpy.ops.precision import in_float32
from gradpy.primitives.cholesky import solved_by_root
from gradpy.primitives.factoring import identity
from gradpy.primitives.lu import determinant, factored, inverted, row_order, signed_diagonal, solved, through_factors
from gradpy.primitives.triangular import substituted

_SINGULAR = "The input matrix is singular: the diagonal element {} of its LU factorization is zero."


@overridable
@in_float32
def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> Checked:
    """Like `solve`, but does not wait for the GPU. `info` is not 0 for a singular matrix."""
    vectors = holds_vectors(A, B)
    if vectors and not left:
        raise RuntimeError(f"linalg.solve: with left=False, B must hold matrices, got shape {list(B.shape)}")
    A, B = check_system("linalg.solve", A, B.unsqueeze(-1) if vectors else B, left)
    a, b = (A, B) if left else (A.mT, B.mT)
    packed, pivots, info = factored(a.detach())
    order = row_order(pivots, a.shape[-1])
    x = broadcasting(a, b, lambda b: solved(a, b, packed, order))
    if check_errors:
        raise_on_failure("linalg.solve", info, _SINGULAR)
    return Checked(standalone(x.squeeze(-1) if vectors else x if left else x.mT), info)


@overridable
def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """Return the `X` for which `A @ X` is `B`, or with `left=False`, `X @ A`. `B` may hold matrices or vectors."""
    return solve_ex(A, B, left=left, check_errors=True).result


@overridable
@in_float32
def inv_ex(A: Tensor, *, check_errors: bool = False) -> CheckedInverse:
    """Like `inv`, but does not wait for the GPU. `info` is not 0 for a singular matrix."""
    check_matrices("linalg.inv", A, square=True)
    packed, pivots, info = factored(A.detach())
    inverse = inverted(A, packed, row_order(pivots, A.shape[-1]))
    if check_errors:
        raise_on_failure("linalg.inv", info, _SINGULAR)
    return CheckedInverse(inverse, info)


@overridable
def inv(A: Tensor) -> Tensor:
    """Return the inverses of square matrices."""
    return inv_ex(A, check_errors=True).inverse


@overridable
@in_float32
def solve_triangular(
    input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """Like `solve`, but reads only one triangle of the matrix. With `unitriangular`, the diagonal counts as ones."""
    a, B = check_system("linalg.solve_triangular", input, B, left)
    if not left:
        return standalone(solve_triangular(a.mT, B.mT, upper=not upper, unitriangular=unitriangular).mT)
    return broadcasting(a, B, lambda b: substituted(a, b, bool(upper), bool(unitriangular)))


@overridable
@in_float32
def lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False) -> Tensor:
    """Like `solve`, from the results of `lu_factor`. With `adjoint`, the matrix is `A.mH`."""
    LU, B = check_system("linalg.lu_solve", LU, B, left)
    if not left:
        return standalone(lu_solve(LU, pivots, B.mH, adjoint=not adjoint).mH)
    order = checked_order("linalg.lu_solve", LU, pivots)
    return broadcasting(LU, B, lambda b: through_factors(LU, order, b, adjoint))


@op
@in_float32
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    """Return the `X` for which `A @ X` is `input`, where `input2` is the Cholesky factor of `A`."""
    root, input = check_system("cholesky_solve", input2, input)
    return broadcasting(root, input, lambda b: solved_by_root(root.mH if upper else root, b))


@op
@in_float32
def cholesky_inverse(input: Tensor, upper: bool = False) -> Tensor:
    """Return the inverse of the matrix whose Cholesky factor this is."""
    check_matrices("cholesky_inverse", input, square=True)
    raise_on_failure("cholesky_inverse", (input.diagonal(0, -2, -1) == 0).any(-1), "The factor is singular.")
    return cholesky_solve(identity(input, input.shape[-1]), input, upper)


@overridable
@in_float32
def det(A: Tensor) -> Tensor:
    """Return the determinants of square matrices."""
    check_matrices("linalg.det", A, square=True)
    return determinant(A, *factored(A.detach())[:2])


@overridable
@in_float32
def slogdet(A: Tensor) -> SignAndLog:
    """Return the sign of each determinant and the logarithm of its magnitude, which do not overflow."""
    check_matrices("linalg.slogdet", A, square=True)
    diagonal = signed_diagonal(*factored(A)[:2])
    return SignAndLog(diagonal.sgn().prod(-1), diagonal.abs().log().sum(-1))


@op
@in_float32
def logdet(input: Tensor) -> Tensor:
    """Return the logarithm of each determinant, which is NaN for a negative one."""
    sign, size = slogdet(input)
    return size + (sign if sign.dtype.is_complex else sign.detach()).log()


@overridable
def tensorinv(A: Tensor, ind: int = 2) -> Tensor:
    """Return the inverse with respect to `tensordot` over `ind` dimensions."""
    if ind <= 0 or math.prod(A.shape[:ind]) != (size := math.prod(A.shape[ind:])):
        raise RuntimeError(
            f"linalg.tensorinv: the first ind={ind} dimensions of shape {list(A.shape)} must be at least one, "
            "and have as many elements as the others"
        )
    return standalone(inv(A.reshape(size, size)).reshape(A.shape[ind:] + A.shape[:ind]))


@overridable
def tensorsolve(A: Tensor, B: Tensor, dims: Sequence[int] | None = None) -> Tensor:
    """Return the `X` for which `tensordot(A, X, X.ndim)` is `B`, after `dims` of `A` have been moved to the end."""
    if dims:
        A = A.movedim(wrap_dims(dims, A.ndim), tuple(range(A.ndim - len(dims), A.ndim)))
    shape = A.shape[B.ndim :]
    if not math.prod(A.shape[: B.ndim]) == (size := math.prod(shape)) == B.numel():
        raise RuntimeError(f"linalg.tensorsolve: shapes {list(A.shape)} and {list(B.shape)} make no square system")
    return standalone(solve(A.reshape(size, size), B.reshape(size)).reshape(shape))
