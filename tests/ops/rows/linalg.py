"""The rows for the top-level names of `ops/linalg`. `tests/linalg` has those of `gradpy.linalg`."""

import numpy as np
from op_table import call, constant, exactly, floats, ints, row

SQUARE = floats(2, 3, 3) / 4 + np.float32(2) * np.eye(3, dtype=np.float32)[[1, 2, 0]]
DEFINITE = SQUARE @ SQUARE.swapaxes(1, 2)
LOWER = np.linalg.cholesky(DEFINITE)
TALL, SIDES = SQUARE[..., :2].copy(), floats(2, 3, 2, seed=1)
WEIGHTS = floats(2, 2, low=1, high=1.5)
PIVOTS = exactly([[3, 3, 3], [2, 2, 3]], np.int32)
NOT_SQUARE = [call(floats(3)), call(TALL)]

row("det slogdet logdet inverse", call(SQUARE), errors=NOT_SQUARE)
row("matrix_exp", call(SQUARE / 2), errors=NOT_SQUARE)
row("cholesky", call(DEFINITE), edges=[call(DEFINITE, True)], errors=NOT_SQUARE)
row("cholesky_solve", call(SIDES, LOWER), errors=[call(SIDES, LOWER[:, :2, :2])])
row(
    "cholesky_inverse",
    call(DEFINITE),
    errors=NOT_SQUARE,
    function=lambda lib, a: lib.cholesky_inverse(lib.cholesky(a)),  # a complex factor must have a real diagonal
)
row("triangular_solve", call(SIDES, LOWER, False), edges=[call(SIDES, LOWER, False, True, True)])
row("lu", call(SQUARE), edges=[call(SQUARE, True, True)], errors=[call(floats(3))])
row("lu_solve", call(SIDES, DEFINITE, PIVOTS), errors=[call(SIDES, DEFINITE, PIVOTS.astype(np.int64))])
row("lu_unpack", call(SQUARE, PIVOTS), errors=[call(SQUARE, PIVOTS + 1)])
row("qr", call(TALL), errors=[call(floats(3)), call(ints(3, 3))])
row("geqrf", call(constant(TALL)), errors=[call(floats(3))])
row("orgqr", call(TALL / 4, WEIGHTS), errors=[call(TALL, floats(2, 3))])
row("ormqr", call(TALL / 4, WEIGHTS, SIDES), errors=[call(TALL, WEIGHTS, floats(2, 2, 2))])
row("pinverse", call(TALL), errors=[call(floats(3))])


def rebuilt(u, values, v):
    """The vectors' signs are open."""
    return (u * values.unsqueeze(-2) @ v.mT).contiguous()


GRADED = TALL * exactly([1, 0.25])
row("svd", call(GRADED), function=lambda lib, a: rebuilt(*lib.svd(a)))
row("svd_lowrank", call(constant(GRADED)), function=lambda lib, a: lib.svd_lowrank(a, 2)[1], values=False)
row("pca_lowrank", call(constant(GRADED)), function=lambda lib, a: lib.pca_lowrank(a)[1], values=False)
