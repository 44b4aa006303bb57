"""The top-level functions and methods that PyTorch had before `linalg`."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.ops.declare import op
from gradpy.ops.linalg import factors, fitting, solving, spectra
from gradpy.ops.linalg.results import QR, OlderSVD, PackedLU, SignAndLog, TriangularSolution
from gradpy.primitives.factoring import by_columns


@op
def cholesky(input: Tensor, upper: bool = False) -> Tensor:
    """The same as `linalg.cholesky`."""
    return factors.cholesky(input, upper=upper)


@op
def lu(A: Tensor, pivot: bool = True, get_infos: bool = False) -> tuple[Tensor, ...]:
    """Return the results of `linalg.lu_factor_ex`, the last of them only with `get_infos`."""
    result = factors.lu_factor_ex(A, pivot=pivot)
    return result if get_infos else PackedLU(*result[:2])


@op
def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    """`linalg.lu_solve`, with the right-hand side first."""
    return solving.lu_solve(LU_data, LU_pivots, input)


@op
def qr(input: Tensor, some: bool = True) -> QR:
    """`linalg.qr`, which is complete unless `some`."""
    return factors.qr(input, "reduced" if some else "complete")


@op
def orgqr(input: Tensor, input2: Tensor) -> Tensor:
    """The same as `linalg.householder_product`."""
    return factors.householder_product(input, input2)


@op
def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> OlderSVD:
    """`linalg.svd`, but with `V` for `Vh`, and full only unless `some`. Without `compute_uv`, `U` and `V` are zeros."""
    if compute_uv:
        u, values, vh = spectra.svd(input, not some)
        return OlderSVD(u, values, standalone(vh.mH))
    values = spectra.svdvals(input)
    u, v = (input.new_zeros(*input.shape[:-2], size, size) for size in input.shape[-2:])
    return OlderSVD(u, values, v)


@op
def triangular_solve(
    input: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> TriangularSolution:
    """`linalg.solve_triangular`, with the right-hand side first. It also returns a copy of `A`."""
    x = solving.solve_triangular(A.mT if transpose else A, input, upper=upper != transpose, unitriangular=unitriangular)
    return TriangularSolution(x, by_columns(A.expand(*x.shape[:-2], -1, -1)))


@op
def inverse(input: Tensor) -> Tensor:
    """The same as `linalg.inv`."""
    return solving.inv(input)


@op
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    """`linalg.pinv`, with a smaller default tolerance."""
    return fitting.pinv(input, rcond)


@op
def det(input: Tensor) -> Tensor:
    """The same as `linalg.det`."""
    return solving.det(input)


@op
def slogdet(input: Tensor) -> SignAndLog:
    """The same as `linalg.slogdet`."""
    return solving.slogdet(input)
