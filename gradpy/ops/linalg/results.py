"""The named results, with PyTorch's names for their fields."""

from typing import NamedTuple

from gradpy._tensor import Tensor


class Checked(NamedTuple):
    """`info` is 0 for each matrix that has a result."""

    result: Tensor
    info: Tensor


class CheckedInverse(NamedTuple):
    inverse: Tensor
    info: Tensor


class CheckedCholesky(NamedTuple):
    L: Tensor
    info: Tensor


class PackedLU(NamedTuple):
    LU: Tensor
    pivots: Tensor


class CheckedLU(NamedTuple):
    LU: Tensor
    pivots: Tensor
    info: Tensor


class PackedLDL(NamedTuple):
    LD: Tensor
    pivots: Tensor


class CheckedLDL(NamedTuple):
    LD: Tensor
    pivots: Tensor
    info: Tensor


class PLU(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor


class SignAndLog(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class QR(NamedTuple):
    Q: Tensor
    R: Tensor


class PackedQR(NamedTuple):
    a: Tensor
    tau: Tensor


class Eigenpairs(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class SVD(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class OlderSVD(NamedTuple):
    U: Tensor
    S: Tensor
    V: Tensor


class Fit(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


class TriangularSolution(NamedTuple):
    solution: Tensor
    cloned_coefficient: Tensor
