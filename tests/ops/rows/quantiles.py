"""The rows for `ops/quantiles`."""

from op_table import TIES, WITH_NAN, call, constant, exactly, floats, index, ints, nan, row
from row_makers import along_dim

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)
BAD_DIM = [call(X, 3), call(X, -4), call(X, 1.0), call(SCALAR, 1)]
SIZES = [call(SCALAR, 0), call(EMPTY, 0), call(EMPTY, 1)]
INTEGERS = call(ints(2, 3), 1)
PICKED = [*SIZES, call(TIES, 1), call(WITH_NAN, 1), INTEGERS]
row(
    "median nanmedian",
    call(X),
    *along_dim(X),
    edges=[*PICKED, call(TIES), call(WITH_NAN), call(EMPTY), call(X, 1, True)],
    errors=BAD_DIM,
)
row("kthvalue", call(X, 2), call(X, 1, 0, True), edges=[call(SCALAR, 1)], errors=[call(X, 0), call(X, 5)])
row("mode", call(X), edges=[*SIZES, call(TIES), call(index(2, 5, 5, 2, 7), 0, True)], errors=BAD_DIM)

MATRIX = floats(3, 4)
V = floats(7)
row(
    "quantile nanquantile",
    call(X, 0.3),
    call(X, exactly([0.1, 0.7]), 1, True),
    edges=[
        *(call(V, 0.4, interpolation=each) for each in ("lower", "higher", "nearest", "midpoint")),
        call(constant([[1, nan, 3], [nan, nan, nan], [4, 5, 6]]), 0.25, 1),
        call(SCALAR, 1),
        call(MATRIX, 0, keepdim=True),
    ],
    errors=[call(X, 1.5), call(V, exactly([2])), call(EMPTY, 0.5), call(ints(3), 0.5), call(X, MATRIX)],
)
