"""Linear algebra on batches of matrices, which lie in the last two dimensions."""

from gradpy.ops.linalg.checks import LinAlgError
from gradpy.ops.linalg.factors import cholesky, cholesky_ex, householder_product, lu, lu_factor, lu_factor_ex, qr
from gradpy.ops.linalg.fitting import lstsq, matrix_rank, pinv
from gradpy.ops.linalg.ldl import ldl_factor, ldl_factor_ex, ldl_solve
from gradpy.ops.linalg.norms import cond, matrix_norm, norm, vector_norm
from gradpy.ops.linalg.products import cross, diagonal, matrix_exp, multi_dot, vander, vecdot
from gradpy.ops.linalg.solving import (
    det,
    inv,
    inv_ex,
    lu_solve,
    slogdet,
    solve,
    solve_ex,
    solve_triangular,
    tensorinv,
    tensorsolve,
)
from gradpy.ops.linalg.spectra import eig, eigh, eigvals, eigvalsh, svd, svdvals
from gradpy.ops.matmul import matmul, matrix_power

__all__ = [
    "LinAlgError", "cholesky", "cholesky_ex", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh",
    "householder_product", "inv", "inv_ex", "ldl_factor", "ldl_factor_ex", "ldl_solve", "lstsq", "lu", "lu_factor",
    "lu_factor_ex", "lu_solve", "matmul", "matrix_exp", "matrix_norm", "matrix_power", "matrix_rank", "multi_dot",
    "norm", "pinv", "qr", "slogdet", "solve", "solve_ex", "solve_triangular", "svd", "svdvals", "tensorinv",
    "tensorsolve", "vander", "vecdot", "vector_norm",
]  # fmt: skip
