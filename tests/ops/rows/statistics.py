"""The rows for `ops/statistics`."""

import numpy as np
from op_table import SPECIAL, TIES, WITH_NAN, bools, call, constant, each_dtype, floats, index, ints, positive, row
from row_makers import over_dims

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)
BAD_DIM = [call(X, 3), call(X, -4), call(X, 1.0), call(SCALAR, 1)]
BAD_DIMS = [*BAD_DIM, call(X, (0, 0)), call(X, (0, 3))]


ODD = [call(SCALAR), call(SCALAR, 0), call(EMPTY), call(EMPTY, 0), call(EMPTY, 1), call(WITH_NAN, 1), call(TIES, 1)]
ODD += [call(TIES), call(WITH_NAN), *each_dtype(1)]
row(
    "var std",
    *over_dims(X),
    call(X, 1, correction=0),
    edges=[*ODD, call(X, False), call(X, 1, False, True), call(X, 0, correction=2), call(TIES + 1e4, 1)],
    errors=BAD_DIMS,
)
row("var_mean std_mean", *over_dims(X), edges=[call(X, False), call(X, 1, correction=0)], errors=BAD_DIMS)

MATRIX = floats(3, 4)
V = floats(7)
COUNTS, SHARES = ints(4, low=1, high=4), constant([0.5, 2, 0, 1])
row(
    "cov",
    call(MATRIX),
    call(V, correction=0),
    call(MATRIX, fweights=COUNTS, aweights=SHARES),
    edges=[call(ints(2, 5)), call(MATRIX, fweights=COUNTS), call(MATRIX, correction=0, aweights=SHARES)],
    errors=[
        call(X),
        call(bools(3)),
        call(MATRIX, fweights=SHARES),
        call(V, aweights=SHARES),
        *(call(MATRIX, fweights=each) for each in (-COUNTS, 0 * COUNTS)),
    ],
)
row("corrcoef", call(MATRIX), edges=[call(V)], errors=[call(X)])

LABELS = ints(1001, low=0, high=7)  # enough to be tallied in several rows
row(
    "bincount",
    call(LABELS),
    call(LABELS, constant(positive(1001)), 9),
    edges=[call(index(), minlength=2), call(index(3, 0).astype(np.uint8))],
    errors=[call(index(1, -1)), call(V), call(ints(2, 2)), call(index(1), V), call(index(1), minlength=-1)],
    meta=False,
)
row(
    "histc",
    call(constant(floats(1001)), 7),
    edges=[call(constant(SPECIAL), 4, -1, 1), call(constant([2, 2]), 3), call(constant(V), 3, 1, 1)],
    errors=[call(constant(V), 0), call(constant(V), 3, 1, 0), call(constant(SPECIAL))],
)
