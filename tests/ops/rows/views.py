"""The rows for `ops/views`."""

from op_table import call, each_dtype, floats, ints, row

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)

row("ravel", call(X), edges=[call(SCALAR), call(EMPTY)])
M = floats(2, 3)
V = floats(3)
row("atleast_1d atleast_2d atleast_3d", call(SCALAR), call(V, M, X), call([SCALAR, V]))
row("moveaxis swapaxes swapdims", call(X, 0, -1), errors=[call(X, 0, 3)])
row("broadcast_shapes", call((2, 1), (3,), 1), edges=[call(), call((0,), (1,))], errors=[call((2,), (3,))])
row("view_as_own_dtype", call(ints(3)), function=lambda lib, x: x.view(x.dtype))

row(
    "reshape view",
    call(X, (6, 4)),
    call(X, (-1,)),
    call(X, (2, 1, -1, 2)),
    edges=[call(SCALAR, (1, 1)), call(floats(1), ()), call(EMPTY, (3, 0, 5)), call(EMPTY, (-1, 3)), *each_dtype((6,))],
    errors=[call(X, (5, -1)), call(X, (-1, -1)), call(X, (-2, -12)), call(EMPTY, (0, -1)), call(X, (6.0, 4))],
)
row("reshape_as view_as", call(X, floats(6, 4)), errors=[call(X, M), call(X, (24,))])
row(
    "flatten",
    call(X),
    call(X, 1),
    call(X, 0, -2),
    edges=[call(SCALAR), call(EMPTY), call(X, 1, 1)],
    errors=[call(X, 2, 1), call(X, 3)],
)
row(
    "unflatten",
    call(X, 2, (2, 2)),
    call(X, -2, (-1, 1)),
    errors=[call(X, 2, (3, 2)), call(X, 3, (1,)), call(X, 0, ()), call(SCALAR, 0, (1,))],
)
ONES = floats(1, 3, 1)
row(
    "squeeze",
    call(ONES),
    call(ONES, -1),
    call(ONES, (0, 1)),
    edges=[call(SCALAR, 0), call(ONES, ())],
    errors=[call(ONES, 3), call(ONES, (0, 0))],
)
row("unsqueeze", call(M, 0), call(M, -1), edges=[call(SCALAR, 0), call(EMPTY, 1)], errors=[call(M, 3), call(SCALAR, 1)])
row(
    "permute",
    call(X, (2, 0, -2)),
    edges=[call(SCALAR, ())],
    errors=[call(X, (0, 1)), call(X, (0, 1, 1)), call(X, (0, 1, 3))],
)
row("transpose", call(X, 0, -1), edges=[call(X, 1, 1), call(SCALAR, 0, -1)], errors=[call(X, 0, 3)])
row("t", call(M), edges=[call(M[0]), call(SCALAR)], errors=[call(X)])
row("T", call(M), edges=[call(X), call(SCALAR)])
row("mT", call(X), errors=[call(M[0])])
row(
    "movedim",
    call(X, 0, -1),
    call(X, (0, 1), (2, 0)),
    edges=[call(SCALAR, 0, 0), call(X, (), ())],
    errors=[call(X, (0, 1), (1,)), call(X, (0, 0), (1, 2)), call(X, 3, 0)],
)
row(
    "expand broadcast_to",
    call(ONES, (2, 2, -1, 4)),
    edges=[call(SCALAR, (2,)), call(ONES, (0, 3, 2)), call(SCALAR, ())],
    errors=[call(M, (4, 3)), call(M, (3,)), call(M, (-1, 2, 3)), call(ONES, (-2, 3, 1))],
)
row("expand_as", call(ONES, X), errors=[call(M, X)])
row("broadcast_tensors", call(ONES, floats(4), SCALAR), edges=[call(M, ints(3))], errors=[call(M, X)])
row("select", call(X, 1, 2), call(X, -1, -4), errors=[call(X, 1, 3), call(X, 3, 0), call(SCALAR, 0, 0)])
row(
    "narrow",
    call(X, 2, 1, 2),
    call(X, -2, -2, 2),
    edges=[call(X, 0, 2, 0), call(EMPTY, 0, 0, 0)],
    errors=[call(X, 0, 1, 2), call(X, 0, 3, 0), call(X, 0, 0, -1), call(SCALAR, 0, 0, 1)],
)
