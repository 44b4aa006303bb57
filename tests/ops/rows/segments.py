"""The rows for `ops/segments`."""

from op_table import call, floats, index, row

X, LENGTHS = floats(5, 2), index(2, 0, 3)
row(
    "segment_reduce",
    call(X, "sum", lengths=LENGTHS),
    edges=[call(X, "mean", lengths=LENGTHS), call(X.T, "max", offsets=index([1, 2, 4], [0, 0, 5]), axis=1, initial=0)],
    errors=[call(X, "sum"), call(X, "sum", lengths=LENGTHS[:2]), call(X, "median", lengths=LENGTHS)],
)
