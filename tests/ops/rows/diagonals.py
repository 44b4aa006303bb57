"""The rows for `ops/diagonals`."""

import numpy as np
from op_table import bools, call, constant, each_dtype, floats, ints, row

X = floats(2, 3, 4)
M = floats(2, 3)
V = floats(3)
EMPTY = floats(0, 3)

row(
    "diagonal",
    call(M),
    call(X, -1, 2, 0),
    edges=[call(M, 1), call(M, 9), call(M, -9), call(EMPTY)],
    errors=[call(V), call(X, 0, 1, -2), call(X, 0, 0, 3)],
)
SCALAR = floats()
row(
    "diag", call(V, -1), call(M, 1), edges=[call(floats(0)), call(M, 9), call(bools(3))], errors=[call(X), call(SCALAR)]
)
row("diag_embed", call(M), call(M, 1, 2, 0), errors=[call(M, 0, 1, 1), call(M, 0, 0, 3)])
row("diagflat", call(M, -1), edges=[call(SCALAR)])
row("block_diag", call(M, V, SCALAR), edges=[call(ints(2, 2), M), call(EMPTY, V), call()], errors=[call(M, X)])
row("trace", call(M), edges=[call(ints(3, 3)), call(EMPTY)], errors=[call(V), call(X)])
SQUARE = floats(3, 3)
row(
    "fill_diagonal_",
    call(M, 7),
    call(floats(7, 2), 7, wrap=True),
    edges=[call(floats(2, 2, 2), 1), call(floats(7, 2), 7), call(SQUARE, 1, True), call(bools(2, 2), True)],
    errors=[call(V, 1), call(X, 1)],
    function=lambda lib, x, *args, **kwargs: x.contiguous().clone().fill_diagonal_(*args, **kwargs),
)
row("tril triu", call(X), call(X, -1), edges=[call(M, 9), call(EMPTY), *each_dtype(1)], errors=[call(V)])
row(
    "tril_indices triu_indices",
    call(3, 4),
    call(4, 3, -1, dtype=np.int32),
    edges=[call(0, 2), call(2, 2, 9)],
    errors=[call(-1, 2)],
)
row("vander", call(constant(floats(3)), 4), edges=[call(ints(3), increasing=True)], errors=[call(floats(2, 2))])
