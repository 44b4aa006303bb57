"""The rows for `ops/scatter`."""

import numpy as np
from op_table import DTYPES, WITH_NAN, bools, call, exactly, floats, index, ints, row, typed

M = floats(3, 4)
PICKS = index([3, 3], [0, 1])
DISTINCT = index([3, 1], [0, 2])

TYPED = [call(typed(each, 3, 4), 1, DISTINCT, typed(each, 2, 2)) for each in DTYPES[1:]]
MISFITS = [call(M, 0, PICKS, M), call(M, 1, PICKS, floats(1, 2)), call(M, 1, PICKS, ints(2, 2)), call(M, 2, PICKS, M)]
row(
    "scatter",
    call(M, 1, DISTINCT, floats(2, 2)),
    call(M, 1, PICKS, 2.5),
    call(ints(3, 4), 1, PICKS, ints(2, 2), reduce="add"),
    edges=[
        *TYPED,
        call(M, 1, DISTINCT, floats(3, 3)),
        call(M, 1, DISTINCT, value=1),
        call(M, 0, ints(0, 2), M),
        call(ints(3, 4), 1, PICKS, 3, reduce="multiply"),
    ],
    errors=[*MISFITS, call(M, 1, PICKS, 1, reduce="max")],
)
SCALAR = floats()
row(
    "scatter_add",
    call(M, 1, PICKS, floats(2, 2)),
    edges=[*TYPED, call(SCALAR, 0, index(0, 0), floats(2))],
    errors=MISFITS,
)
V = floats(4)
ZERO = exactly(0, np.int64)

CROWDED = index(2, 0, 2, 2, 3, 0, 2)
EXTREMES = ("amax", "amin")


def reductions(names, *args):
    return [call(*args, name, include_self=each) for name in names for each in (True, False)]


row(
    "scatter_reduce",
    call(V, 0, CROWDED, floats(7), "amax"),
    call(V, 0, CROWDED, floats(7), "mean", include_self=False),
    edges=[
        *reductions(("sum", "mean", "prod", *EXTREMES), V, 0, CROWDED, floats(7)),
        *reductions(("amax",), exactly([1, 5, 3, 0]), 0, CROWDED, exactly([3, 1, 3, 2, -1, 1, 3])),
        *reductions(("prod",), V, 0, CROWDED, exactly([0, 0, 3, 2, -1, 4, 0])),
        *reductions(("mean",), ints(4), 0, CROWDED, ints(7)),
        call(V, 0, index(), floats(0), "amin"),
        call(SCALAR, 0, ZERO, floats(seed=1), "amin"),
        call(M, -1, PICKS, floats(2, 2), "amax"),
    ],
    errors=[*(call(*each.args, "amax") for each in MISFITS), call(M, 1, PICKS, M, "add")],
)
row(
    "scatter_reduce_of_nan",
    call(WITH_NAN.ravel(), index(0, 0, 1, 2, 1, 3)),
    function=lambda lib, x, at: x.new_zeros(4).scatter_reduce(0, at, x.detach(), "amax", include_self=False),
)

X = floats(3, 4, 5)

TWICE = index(3, 0, 3)
ONCE = index(3, 0, 1)
SOURCE = floats(3, 3, 5)
SLICE_EDGES = [
    call(X, 0, index(), floats(0, 4, 5)),
    call(V, 0, ZERO, SCALAR),
    call(SCALAR, 0, index(0), floats(seed=1)),
    call(ints(4), -1, index(2), ints(1)),
]
SLICE_ERRORS = [
    call(X, 1, index(4, 0, 1), SOURCE),
    call(X, 1, index(0), SOURCE),
    call(X, 1, ONCE, floats(3, 3)),
    call(X, 1, ONCE, floats(3, 3, 1)),
    call(X, 1, ONCE, ints(3, 3, 5)),
    call(X, 1, PICKS, X),
    call(X, 1, floats(3), SOURCE),
    call(X, 3, ONCE, SOURCE),
]
row(
    "index_add",
    call(X, 1, TWICE, SOURCE),
    call(X, -2, TWICE, SOURCE, alpha=-0.5),
    edges=[*SLICE_EDGES, call(ints(4), 0, TWICE, ints(3), alpha=2), call(bools(4), 0, TWICE, bools(3))],
    errors=[*SLICE_ERRORS, call(V, 0, index(-1), floats(1))],
)
row("index_copy", call(X, 1, ONCE, SOURCE), edges=SLICE_EDGES, errors=SLICE_ERRORS)
row(
    "index_fill",
    call(X, 1, index(3, -1, 0), 2.5),
    call(X, -1, TWICE, SCALAR),
    edges=[
        call(SCALAR, 0, ZERO, 1),
        call(X, 0, index(), 1),
        call(ints(4), 0, ZERO, 2.7),
        call(floats(0), 0, index(), 1),
    ],
    errors=[call(X, 0, index(3), 1), call(X, 1, PICKS, 1), call(X, 0, index(0), V), call(X, 3, index(0), 1)],
)
row(
    "index_reduce",
    call(V, 0, CROWDED, floats(7), "amin"),
    edges=reductions(("mean",), M, 1, TWICE, floats(3, 3)),
    errors=[call(V, 0, CROWDED, floats(7), "sum"), call(V, 0, CROWDED, floats(8), "amax")],
)
row(
    "put",
    call(M, index(-1, 2, 5, 0), floats(2, 2)),
    call(M, PICKS, V, accumulate=True),
    errors=[call(M, index(12), floats(1)), call(M, PICKS, floats(3)), call(M, PICKS, ints(4))],
)
row(
    "masked_scatter",
    call(M, bools(3, 4), floats(2, 7)),
    call(M, exactly([1, 0, 0, 1], np.bool_), floats(6)),
    edges=[
        call(V, bools(3, 4), M),
        call(M, np.zeros(4, np.bool_), floats(0)),
        call(SCALAR, exactly(1, np.bool_), V),
        call(floats(0), bools(0), V),
    ],
    errors=[
        *(call(M, np.ones(4, np.bool_), floats(size)) for size in (0, 11)),
        call(M, ints(3, 4), M),
        call(M, bools(3), M),
        call(M, bools(4), ints(12)),
    ],
)
