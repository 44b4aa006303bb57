"""The rows for `ops/softmax`."""

import numpy as np
from op_table import TIES, WITH_NAN, call, each_dtype, exactly, floats, inf, ints, row
from row_makers import along_dim

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)
BAD_DIM = [call(X, 3), call(X, -4), call(X, 1.0), call(SCALAR, 1)]


ODD = [call(SCALAR), call(SCALAR, 0), call(EMPTY), call(EMPTY, 0), call(EMPTY, 1), call(WITH_NAN, 1), call(TIES, 1)]
ODD += [call(TIES), call(WITH_NAN), *each_dtype(1)]
row(
    "softmax log_softmax",
    *along_dim(X),
    edges=[*ODD, call(exactly([[1000, 1000, -inf], [-inf, -inf, -inf]]), 1), call(ints(2, 3), 1, dtype=np.float32)],
    errors=BAD_DIM,
)
