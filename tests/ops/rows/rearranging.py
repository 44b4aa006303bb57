"""The rows for `ops/rearranging`."""

from op_table import bools, call, each_dtype, floats, index, ints, row

X = floats(2, 3, 4)
V = floats(3)
SCALAR = floats()
EMPTY = floats(0, 3)

row("fliplr flipud", call(X), edges=[call(V), call(EMPTY)], errors=[call(SCALAR)])
M = floats(2, 3)
row(
    "rot90",
    call(M),
    edges=[call(X, turns, (2, 0)) for turns in range(-1, 4)],
    errors=[call(V), call(X, 1, (0, 0)), call(X, 1, (0, 3)), call(X, 1, (0,))],
)
row(
    "roll",
    call(X, 1, -1),
    call(X, (-4, 1), (1, 0)),
    edges=[call(X, 5), call(X, 4, 2), call(X, (1, 2), (2, 2)), call(EMPTY, 1, 0), call(SCALAR, 1), call(bools(3), 1)],
    errors=[call(X, (1, 2), 0), call(X, (1, 2)), call(X, 1, 3)],
)

REPEAT_EDGES = [call(M, (1, 1)), call(M, (0, 2)), call(SCALAR, ()), call(SCALAR, (2,)), call(EMPTY, (2, 2))]
row("repeat", call(M, (2, 1, 3)), edges=REPEAT_EDGES, errors=[call(M, (2,)), call(M, (-1, 1))])
row("tile", call(M, (2,)), call(M, (2, 1, 3)), edges=REPEAT_EDGES, errors=[call(M, (-1,))])
row(
    "repeat_interleave",
    call(M, 2),
    call(M, 3, 0),
    call(M, index(2, 0, 3), -1, output_size=5),
    edges=[
        call(M, index(0, 2), 0),
        call(M, index(2)),
        call(index(1, 0, 2)),
        call(M, 0),
        call(SCALAR, 2),
        call(index()),
    ],
    errors=[
        call(M, -1),
        call(M, index(1, -1), 0),
        call(M, index(1, 2), 1),
        call(M, floats(2), 0),
        call(M, 2, 2),
        call(M, 2, output_size=5),
        call(M, index(1, 2), 0, output_size=2),
        call(M, index(1, 2), 0, output_size=4),
    ],
)
row(
    "meshgrid",
    call(V, floats(2), indexing="ij"),
    call([V, floats(2), SCALAR], indexing="xy"),
    edges=[call(V), call(V, indexing="xy"), call(V, floats(0))],
    errors=[call(V, M), call(V, ints(2)), call(V, V, indexing="yx"), call([])],
)
row("cartesian_prod", call(V, floats(2)), edges=[call(V), call(V, floats(0))], errors=[call(V, M)])
row(
    "combinations",
    call(V),
    call(V, 2, with_replacement=True),
    edges=[call(V, r) for r in (0, 1, 4)],
    errors=[call(M), call(V, -1)],
)
row(
    "flip",
    call(X, (0, -1)),
    edges=[call(X, ()), call(SCALAR, (0,)), call(EMPTY, (0,)), *each_dtype((1,))],
    errors=[call(X, (0, 0)), call(X, (3,))],
)
