"""The rows for `ops/special`. Their kernels are long, so `tests/test_special.py` has most cases."""

from op_table import call, constant, floats, ints, positive, row

X, EMPTY = floats(4), constant(floats(0, 2))
row("i0 sinc", call(X))
row("igamma igammac", call(EMPTY, X[:2]), errors=[call(ints(2), ints(2))])
row("polygamma", call(2, EMPTY), errors=[call(-1, X)], function=lambda lib, n, x: x.polygamma(n))
row("mvlgamma", call(positive(4) + 1, 3), errors=[call(X, 0)])
