"""The rows for `ops/indexing`."""

import numpy as np
from op_table import (
    DTYPES,
    SPECIAL,
    bools,
    call,
    each_dtype,
    exactly,
    floats,
    index,
    inf,
    ints,
    row,
    typed,
)
from row_makers import X, Y

row(
    "where",
    call(bools(2, 3), X, Y),
    call(bools(2, 1), X[0], 0.5),
    edges=[
        call(bools(3), 1, 2.5),
        call(bools(3), 1, 0),
        call(bools(2, 3)),
        call(bools(16), SPECIAL, -inf),
        *(call(bools(2, 3), typed(each, 2, 3), ints(3, dtype=np.int32)) for each in DTYPES),
    ],
    errors=[call(X, X, Y), call(bools(2), X, Y), call(bools(3), 300, typed(np.uint8, 3)), call(bools(2, 3), X)],
)
row(
    "masked_fill",
    call(X, bools(2, 3), -inf),
    call(X, bools(3), floats()),
    edges=[*each_dtype(bools(2, 3), 2.7), call(X[0], bools(2, 3), 1)],
    errors=[call(X, ints(2, 3), 0), call(X, bools(2), 0), call(X, bools(3), Y), call(ints(3), bools(3), inf)],
)
M = floats(3, 4)
SCALAR = floats()

PICKS = index([3, 3], [0, 1])
row(
    "gather",
    call(M, 1, PICKS),
    call(M, -2, index([2, 0, 2, 2])),
    edges=[
        call(SCALAR, 0, exactly(0, np.int64)),
        call(SCALAR, 0, index(0, 0)),
        call(M, 0, ints(0, 2)),
        call(M, 1, PICKS.astype(np.int32)),
        *each_dtype(1, PICKS, shape=(3, 4)),
    ],
    errors=[call(M, 0, PICKS), call(M, 1, -PICKS), call(M, 1, index(0)), call(M, 2, PICKS), call(M, 1, floats(2, 2))],
)

CUBE = floats(3, 4, 5)
row(
    "index_select",
    call(CUBE, 1, index(3, 0, 3)),
    call(CUBE, -1, exactly([1], np.int32)),
    edges=[
        call(CUBE, 0, index()),
        call(CUBE, 0, exactly(1, np.int64)),
        call(SCALAR, 0, index(0)),
        *each_dtype(1, index(2)),
    ],
    errors=[
        call(CUBE, 0, index(3)),
        call(CUBE, 0, index(-1)),
        call(CUBE, 0, PICKS),
        call(CUBE, 0, floats(1)),
        call(CUBE, 3, index(0)),
    ],
)
EMPTY = floats(0, 3)
row(
    "nonzero",
    call(bools(3, 4, 5)),
    call(bools(3, 4), as_tuple=True),
    edges=[call(SPECIAL), call(SCALAR), call(exactly(0)), call(SCALAR, as_tuple=True), call(EMPTY), *each_dtype()],
    meta=False,
)
row("argwhere", call(bools(3, 4)), edges=[call(SCALAR), call(SPECIAL)], meta=False)
row(
    "masked_select",
    call(M, bools(3, 4)),
    call(M, bools(2, 1, 4)),
    edges=[call(SCALAR, exactly(1, np.bool_)), call(M, exactly(0, np.bool_)), call(EMPTY, bools(3))],
    errors=[call(M, ints(3, 4)), call(M, bools(3))],
    meta=False,
)
row(
    "take",
    call(M, index([11, -1], [0, 5])),
    edges=[call(SCALAR, index(0, 0)), call(M, exactly(2, np.int64)), call(EMPTY, index())],
    errors=[call(M, index(12)), call(M, index(-13)), call(EMPTY, index(0)), call(M, floats(1))],
)
row(
    "take_along_dim",
    call(M, index([3, 3, 0]), 1),
    call(M[0], index(3, 0)),
    edges=[call(floats(1, 4), PICKS, -1), call(M, -PICKS[:1], 1), call(M, ints(3, 0), 1)],
    errors=[call(M, index(0), 1), call(M, PICKS, 1), call(M, floats(3, 1), 1), call(M, PICKS, 2)],
)
row(
    "unravel_index",
    call(index([0, 7], [23, 13]), (2, 3, 4)),
    edges=[call(exactly(4, np.int32), 5), call(index(-1, 7), (2, 3))],
    errors=[call(floats(1), (2,)), call(index(0), (-1,))],
)
row("nonzero_static", call(bools(3, 4), size=9), edges=[call(bools(3, 4), size=2)], errors=[call(bools(2), size=-1)])
