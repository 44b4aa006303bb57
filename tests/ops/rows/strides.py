"""The rows for `ops/strides`."""

from op_table import call, constant, floats, ints, row

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)
row(
    "unfold",
    call(X, 2, 2, 1),
    call(X, -2, 1, 2),
    edges=[call(SCALAR, 0, 1, 1), call(X, 1, 0, 1), call(EMPTY, 1, 2, 1)],
    errors=[call(X, 1, 4, 1), call(X, 1, 2, 0), call(X, 3, 1, 1)],
)
row(
    "as_strided",
    call(X, (3, 2), (2, 3), 1),
    errors=[call(X, (5, 5), (5, 1)), call(X, (2,), (-1,)), call(X, (2, 2), (1,))],
    function=lambda lib, x, *args: x.contiguous().as_strided(*args),
)
row("overlapping_strides", call(X), function=lambda lib, x: x.contiguous().as_strided((3, 3), (1, 1)).clone())
M = floats(2, 3)
row(
    "resize_",
    call(constant(X), (3, 2)),
    call(constant(M), (4, 4)),
    errors=[call(constant(M), (-1,)), call(M, (2,))],
    function=lambda lib, x, size: (y := x.flatten().clone().resize_(size)).flatten()[:6] + y.numel(),
)
row("resize_as_", call(ints(2, 3), ints(3, 2)), function=lambda lib, x, other: x.flatten().clone().resize_as_(other))
row(
    "as_strided_",
    call(X, (3, 2), (2, 7)),
    function=lambda lib, x, *args: x.flatten().clone().as_strided_(*args),
)
