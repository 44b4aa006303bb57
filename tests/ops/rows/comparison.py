"""The rows for `ops/comparison`."""

import numpy as np
from op_table import DTYPES, SPECIAL, TIES, call, floats, ints, nonzero, row, typed
from row_makers import LEFT, RIGHT, X, Y, binary, binary_on, unary, unary_on

unary("isnan isinf isfinite")
binary("maximum minimum", call(TIES, TIES[::-1]))
binary("eq ne lt le gt ge", call(TIES, 2), edges=[call(ints(2, 3), 0.5), call(typed(np.uint8, 2, 3), -3)])

CLOSE = [call(X, X + np.float32(1e-7)), call(X, Y, 0.5, 0.5), call(LEFT, RIGHT), call(SPECIAL, SPECIAL, equal_nan=True)]
NOT_COMPARABLE = [call(X, ints(2, 3)), call(X, Y, -1.0), call(X, floats(2))]
row("isclose", *CLOSE, edges=[call(typed(each, 3), nonzero(each, 3)) for each in DTYPES], errors=NOT_COMPARABLE)
row("allclose", *CLOSE, errors=NOT_COMPARABLE, meta=False)
row("equal", call(X, X), call(X, Y), call(X, X[0]), call(SPECIAL, SPECIAL), call(floats(0), floats(0)), meta=False)
unary_on("isposinf isneginf", SPECIAL)
binary_on("fmax fmin", X, Y, call(LEFT, RIGHT))
row("greater greater_equal less less_equal not_equal", call(TIES, TIES[::-1]))
