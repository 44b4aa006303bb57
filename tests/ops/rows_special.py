"""Trigonometry, special functions, shifts and second names."""

import numpy as np
from op_table import SPECIAL, TIES, call, constant, exactly, floats, ints, row, typed
from rows_elementwise import LEFT, RIGHT, P, X, Y, python_operator

UNIT = floats(2, 3, low=0.1, high=0.9)


def unary(names, x, special=SPECIAL):
    """The families share their handling of dtypes and shapes, so few kernels are tried."""
    row(names, call(x), edges=[call(special), call(floats(0, 3))], errors=[call([1.0])])


def binary(names, x, y, *edges):
    row(names, call(x, y), edges=[call(constant(LEFT), constant(RIGHT)), *edges], errors=[call(x, y[:, :2])])


unary("exp2 tan atan sinh cosh asinh erfc deg2rad rad2deg frac", X)
unary("log2 log10", P)
unary("acosh", P + 1)
unary("asin acos atanh erfinv", UNIT)
unary("lgamma digamma", X * 2, constant(SPECIAL))
unary("isposinf isneginf", SPECIAL)
# PyTorch's gradient at NaN and at -0 depends on the layout, so those two are left to the values.
ODDS = [constant(SPECIAL), exactly([0, 1, -1, 2, 1e-6])]
row("logit", call(UNIT), call(UNIT, 0.3), edges=[call(x, eps) for x in ODDS for eps in (None, 1e-3)])

ZEROS = exactly([[0, 0, 1], [0, -1, 0]])
binary("atan2", X, Y, call(ZEROS, ZEROS[::-1]), call(ints(2, 3), ints(2, 3, seed=1)))
binary("hypot logaddexp logaddexp2", X, Y, call(TIES, TIES[::-1]), call(X * 100, Y * 100), call(ints(3), ints(3)))
binary("xlogy", X, P, call(ZEROS, ZEROS[::-1]), call(X, 2))
binary("fmax fmin", X, Y, call(LEFT, RIGHT))
binary("copysign", X, Y, call(ZEROS, -0.0))
row("rsub", call(X, Y, alpha=2), call(X, 1))

COUNTS = exactly([0, 1, 7, 8, 31, 32, 33, 63, 64, 100, -1], np.int64)
row(
    "bitwise_left_shift bitwise_right_shift",
    call(ints(2, 3), ints(2, 3, low=0)),
    edges=[call(typed(each, 4, 1), COUNTS.astype(each)) for each in (np.int64, np.int32, np.uint8)],
    errors=[call(X, 1)],
)
for name in "lshift", "rshift":
    python_operator(name, ints(2, 3, low=0), ints(2, 3, low=0, seed=1))

row("absolute negative fix sgn arctan arcsinh", call(X))
row("arcsin arccos arctanh", call(UNIT))
row("arccosh", call(P + 1))
row("multiply divide true_divide subtract arctan2", call(X, Y))
row("greater greater_equal less less_equal not_equal", call(TIES, TIES[::-1]))
row("clip", call(X, -1, 0.5))
