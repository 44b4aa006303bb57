"""Reductions, running totals, ordering and softmax."""

import numpy as np
from op_table import SPECIAL, TIES, WITH_NAN, bools, call, constant, each_dtype, exactly, floats, inf, ints, row

X, SCALAR, EMPTY = floats(2, 3, 4), floats(), floats(0, 3)
BAD_DIM = [call(X, 3), call(X, -4), call(X, 1.0), call(SCALAR, 1)]
BAD_DIMS = [*BAD_DIM, call(X, (0, 0)), call(X, (0, 3))]


def over_dims(x):
    return [call(x), call(x, 1), call(x, (0, -1), keepdim=True)]


def along_dim(x):
    return [call(x, 0), call(x, dim=-1)]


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
    "var std",
    *over_dims(X),
    call(X, 1, correction=0),
    edges=[*ODD, call(X, False), call(X, 1, False, True), call(X, 0, correction=2), call(TIES + 1e4, 1)],
    errors=BAD_DIMS,
)
row(
    "max min", call(X), *along_dim(X), call(X, 1, True), call(X, X[0, 0]), edges=ODD, errors=[*BAD_DIM, call(X, (0, 1))]
)
row("argmax argmin", call(X), *along_dim(X), call(X, keepdim=True), edges=ODD, errors=BAD_DIM)
row(
    "cumsum",
    *along_dim(X),
    edges=[*ODD, call(ints(2, 3), 1, dtype=np.float32), call(exactly([2**40, 1], np.int64), 0)],
    errors=BAD_DIM,
)
row("sum_to_size", call(X, 3, 1), call(X, (2, 3, 4)), edges=[call(X, ()), *each_dtype(3)], errors=[call(X, 2)])
row(
    "sort argsort",
    call(X),
    call(X, 0, True),
    edges=[*ODD, *(call(SPECIAL, stable=True, descending=each) for each in (False, True))],
    errors=BAD_DIM,
)
row(
    "softmax log_softmax",
    *along_dim(X),
    edges=[*ODD, call(exactly([[1000, 1000, -inf], [-inf, -inf, -inf]]), 1), call(ints(2, 3), 1, dtype=np.float32)],
    errors=BAD_DIM,
)
