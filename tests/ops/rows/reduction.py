"""The rows for `ops/reduction`."""

import numpy as np
from op_table import SPECIAL, TIES, WITH_NAN, bools, call, constant, each_dtype, exactly, floats, inf, ints, nan, row
from row_makers import along_dim, over_dims

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)
BAD_DIM = [call(X, 3), call(X, -4), call(X, 1.0), call(SCALAR, 1)]
BAD_DIMS = [*BAD_DIM, call(X, (0, 0)), call(X, (0, 3))]


ODD = [call(SCALAR), call(SCALAR, 0), call(EMPTY), call(EMPTY, 0), call(EMPTY, 1), call(WITH_NAN, 1), call(TIES, 1)]
ODD += [call(TIES), call(WITH_NAN), *each_dtype(1)]

row(
    "sum mean",
    *over_dims(X),
    edges=[
        *ODD,
        call(X, ()),
        call(X, axis=1, keepdims=True),
        *each_dtype(dtype=np.float32),
        call(constant(X), dtype=np.int32),
    ],
    errors=BAD_DIMS,
)
row("amax amin", *over_dims(X), edges=ODD, errors=[*BAD_DIMS, call(X, True)])
row("any all", *over_dims(bools(2, 3, 4)), edges=[*ODD, call(bools(2, 3), ())], errors=BAD_DIMS)
row(
    "max min", call(X), *along_dim(X), call(X, 1, True), call(X, X[0, 0]), edges=ODD, errors=[*BAD_DIM, call(X, (0, 1))]
)
row("argmax argmin", call(X), *along_dim(X), call(X, keepdim=True), edges=ODD, errors=BAD_DIM)
row("sum_to_size", call(X, 3, 1), call(X, (2, 3, 4)), edges=[call(X, ()), *each_dtype(3)], errors=[call(X, 2)])

MATRIX = floats(3, 4)
ZEROS = exactly([[2, 0, 3], [0, 0, 5], [1, 2, 3]])
SIZES = [call(SCALAR, 0), call(EMPTY, 0), call(EMPTY, 1)]
INTEGERS = call(ints(2, 3), 1)

row("prod", call(MATRIX), call(MATRIX, 1, True), edges=[*SIZES, INTEGERS, call(ZEROS), call(ZEROS, 1)], errors=BAD_DIM)
row("nansum nanmean", call(X, 1), edges=[call(constant(WITH_NAN), 1), call(exactly([1, nan, 2]))], errors=BAD_DIMS)
row("count_nonzero", call(ZEROS), call(ZEROS, 1), edges=[*SIZES, call(SPECIAL)], errors=BAD_DIMS)
row(
    "logsumexp",
    call(X, 1),
    call(X, (0, -1), True),
    edges=[*SIZES, INTEGERS, call(constant([[1000, 1000], [-inf, -inf], [inf, 1], [nan, 1]]), 1)],
    errors=BAD_DIMS,
)

row("aminmax", call(constant(X)), call(constant(X), dim=1, keepdim=True), errors=[call(EMPTY, dim=0)])
