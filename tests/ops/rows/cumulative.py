"""The rows for `ops/cumulative`."""

import numpy as np
from op_table import TIES, WITH_NAN, bools, call, constant, each_dtype, exactly, floats, inf, ints, row
from row_makers import along_dim

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)
BAD_DIM = [call(X, 3), call(X, -4), call(X, 1.0), call(SCALAR, 1)]


ODD = [call(SCALAR), call(SCALAR, 0), call(EMPTY), call(EMPTY, 0), call(EMPTY, 1), call(WITH_NAN, 1), call(TIES, 1)]
ODD += [call(TIES), call(WITH_NAN), *each_dtype(1)]
row(
    "cumsum",
    *along_dim(X),
    edges=[*ODD, call(ints(2, 3), 1, dtype=np.float32), call(exactly([2**40, 1], np.int64), 0)],
    errors=BAD_DIM,
)

MATRIX = floats(3, 4)
ZEROS = exactly([[2, 0, 3], [0, 0, 5], [1, 2, 3]])
SIZES = [call(SCALAR, 0), call(EMPTY, 0), call(EMPTY, 1)]
INTEGERS = call(ints(2, 3), 1)
row("cumprod", call(MATRIX, 1), edges=[*SIZES, INTEGERS, call(ZEROS, 1)], errors=BAD_DIM)
row(
    "diff",
    call(MATRIX),
    call(MATRIX, 2, 0, append=MATRIX[:1]),
    edges=[call(bools(5)), call(MATRIX, 9)],
    errors=[call(SCALAR), call(MATRIX, -1)],
)
PICKED = [*SIZES, call(TIES, 1), call(WITH_NAN, 1), INTEGERS]
row("cummax cummin", call(MATRIX, 1), edges=PICKED, errors=BAD_DIM)
row(
    "logcumsumexp",
    call(floats(2, 5) * 5, 1),
    edges=[*SIZES, INTEGERS, call(constant([-inf, -inf, 1, 200, inf, inf]), 0)],
    errors=BAD_DIM,
)
