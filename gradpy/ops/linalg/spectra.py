"""Eigenvalues and singular values."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import tracked
from gradpy.ops.linalg.checks import check_matrices, raise_on_failure
from gradpy.ops.linalg.results import SVD, Eigenpairs
from gradpy.ops.precision import in_float32
from gradpy.primitives.eig import general_eigenpairs
from gradpy.primitives.spectral import Vectors, eigenpairs, singular_triplets

_NOT_FINITE = "The input matrix contains non-finite values."


def _symmetric(name: str, a: Tensor, triangle: str, vectors: bool) -> list[Tensor]:
    check_matrices(name, a, square=True)
    if triangle not in ("L", "l", "U", "u"):
        raise RuntimeError(f"{name}: UPLO must be 'L' or 'U', got {triangle!r}")
    return eigenpairs(a if triangle in "Ll" else a.mH, vectors)


@overridable
@in_float32
def eigh(input: Tensor, UPLO: str = "L") -> Eigenpairs:
    """Return the ascending eigenvalues of symmetric matrices, and their vectors as columns.

    Only the lower triangle is read, or with `UPLO="U"` the upper. A vector's sign may differ between devices.
    """
    return Eigenpairs(*_symmetric("linalg.eigh", input, UPLO, True))


@overridable
@in_float32
def eigvalsh(input: Tensor, UPLO: str = "L") -> Tensor:
    """Return the eigenvalues of `eigh` alone."""
    return _symmetric("linalg.eigvalsh", input, UPLO, tracked(input))[0]  # their gradient needs the vectors


def _general(name: str, a: Tensor, vectors: bool) -> list[Tensor]:
    check_matrices(name, a, square=True)
    if a.device.type == "gpu":
        raise NotImplementedError(f"{name} runs only on cpu. Call .cpu() first, or use eigh for a symmetric matrix.")
    raise_on_failure(name, ~a.isfinite().all((-2, -1)), _NOT_FINITE)
    return general_eigenpairs(a, vectors)


@overridable
@in_float32
def eig(input: Tensor) -> Eigenpairs:
    """Return the complex eigenvalues of any square matrices, and their unit vectors as columns. Only on cpu."""
    return Eigenpairs(*_general("linalg.eig", input, True))


@overridable
@in_float32
def eigvals(input: Tensor) -> Tensor:
    """Return the eigenvalues of `eig` alone. Only on cpu."""
    return _general("linalg.eigvals", input, tracked(input))[0]


def _singular(name: str, a: Tensor, vectors: Vectors, driver: str | None) -> list[Tensor]:
    check_matrices(name, a)
    if driver not in (None, "gesvd", "gesvdj", "gesvda"):
        raise RuntimeError(f"{name}: driver must be None, 'gesvd', 'gesvdj' or 'gesvda', got {driver!r}")
    found = singular_triplets(a, vectors)
    raise_on_failure(name, found[len(found) // 2].isnan().any(-1), _NOT_FINITE)
    return found


@overridable
@in_float32
def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> SVD:
    """Return orthonormal vectors and descending values for which `U @ diag(S) @ Vh` is `A`.

    With `full_matrices`, `U` and `Vh` are square. A pair of vectors' sign may differ between devices. One algorithm
    serves every `driver`.
    """
    return SVD(*_singular("linalg.svd", A, "full" if full_matrices else "reduced", driver))


@overridable
@in_float32
def svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    """Return the singular values of `svd` alone."""
    found = _singular("linalg.svdvals", A, "reduced" if tracked(A) else "none", driver)
    return found[len(found) // 2]
