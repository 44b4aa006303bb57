"""The rows for `ops/calculus`."""

from op_table import bools, call, exactly, floats, ints, row

X, POINTS = floats(3, 4), exactly([0, 0.5, 2, 3])
row(
    "trapezoid trapz cumulative_trapezoid",
    call(X, POINTS),
    edges=[call(X, dx=0.5, dim=0), call(X, X), call(X[:, :1]), call(ints(3, 4))],
    errors=[call(X, POINTS[:3]), call(bools(3)), call(X, dim=2)],
)
row(
    "gradient",
    call(X, spacing=0.5),
    edges=[call(X, spacing=[POINTS], dim=1, edge_order=2), call(X[:2], dim=0)],
    errors=[call(X[:1]), call(X, edge_order=3), call(X, spacing=[1.0])],
)
