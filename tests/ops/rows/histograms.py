"""The rows for `ops/histograms`."""

from op_table import call, constant, floats, inf, ints, row

X, WEIGHTS = constant(floats(20, 2)), constant(floats(20, low=0))
row(
    "histogram",
    call(X, 3),
    edges=[call(X[:, 0], constant([-1, 0, 1.5]), weight=WEIGHTS, density=True), call(X, 4, range=(-1, 1))],
    errors=[call(X, 0), call(X, 2, range=(1, 0)), call(ints(3), 2), call(constant([0, inf]), 2)],
)
row(
    "histogramdd",
    call(X, [2, 3], weight=WEIGHTS, density=True),
    errors=[call(X, [2]), call(WEIGHTS, [2])],
    function=lambda lib, *args, **kwargs: ((found := lib.histogramdd(*args, **kwargs)).hist, *found.bin_edges),
)
