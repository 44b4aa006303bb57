"""The rows for `ops/sorting`."""

import numpy as np
from op_table import (
    SPECIAL,
    TIES,
    WITH_NAN,
    bools,
    call,
    constant,
    each_dtype,
    exactly,
    floats,
    index,
    inf,
    ints,
    nan,
    row,
)

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)
BAD_DIM = [call(X, 3), call(X, -4), call(X, 1.0), call(SCALAR, 1)]


ODD = [call(SCALAR), call(SCALAR, 0), call(EMPTY), call(EMPTY, 0), call(EMPTY, 1), call(WITH_NAN, 1), call(TIES, 1)]
ODD += [call(TIES), call(WITH_NAN), *each_dtype(1)]
row(
    "sort argsort",
    call(X),
    call(X, 0, True),
    edges=[*ODD, *(call(SPECIAL, stable=True, descending=each) for each in (False, True))],
    errors=BAD_DIM,
)
row(
    "topk",
    call(X, 2),
    call(X, 1),
    call(X, 2, 1, False),
    edges=[call(SCALAR, 1), call(X, 0), call(exactly([1, nan, inf, -2]), 3), call(index(3, 9, -1), 2)],
    errors=[call(X, 5), call(X, -1), call(X, 1, 3)],
)

MATRIX = floats(3, 4)
V = floats(7)

STEPS = exactly([-1, 0, 0.5, 0.5, 2])
row(
    "searchsorted",
    call(STEPS, SPECIAL),
    call(np.sort(MATRIX), floats(3, 2), right=True),
    edges=[
        call(STEPS, 0.5, side="right", out_int32=True),
        call(V, MATRIX, sorter=V.argsort()),
        call(floats(0), MATRIX),
    ],
    errors=[call(MATRIX, V), call(STEPS, V, side="middle")],
)
row("bucketize", call(SPECIAL, STEPS), call(SPECIAL, STEPS, right=True), errors=[call(V, MATRIX)])
row(
    "isin",
    call(ints(3, 4), ints(7)),
    edges=[call(constant(SPECIAL), constant(SPECIAL[:6]), invert=True), call(ints(5), 3), call(3, ints(0))],
)
WORDS = ints(9, 5, low=0, high=2)[[0, 1, 1, 2, 3, 4, 0, 5, 6, 7, 8, 8]]
BOTH = {"return_inverse": True, "return_counts": True}
row(
    "unique unique_consecutive",
    call(WORDS),
    call(ints(3, 4), **BOTH),
    edges=[
        call(WORDS, dim=0, **BOTH),
        call(WORDS.T, dim=-1, return_counts=True),
        call(constant(TIES), return_inverse=True),
        *(call(each, **BOTH) for each in (ints(), ints(0, 2), bools(5))),
    ],
    errors=[call(WORDS, dim=2)],
    meta=False,
)
