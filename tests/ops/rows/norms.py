"""The rows for `ops/norms`."""

from op_table import call, constant, exactly, floats, inf, ints, row

X = floats(2, 3, 4)

MATRIX = floats(3, 4)
ZEROS = exactly([[2, 0, 3], [0, 0, 5], [1, 2, 3]])

row(
    "norm",
    call(X),
    call(X, 3, 1, True),
    edges=[
        *(call(ZEROS, p, 1) for p in (0, 1, 2, inf, -inf)),
        call(MATRIX * 0),
        call(X, "fro", (0, 1)),
        call(constant(X), "nuc", (2, 0), True),
    ],
    errors=[call(ints(3)), call(X, 2, 3), call(X, "big"), call(X, "nuc")],
)
V = floats(7)
row("dist", call(MATRIX, MATRIX[0]), edges=[call(MATRIX, MATRIX[0], 1)], errors=[call(MATRIX, V)])
row(
    "cdist",
    call(X, constant(MATRIX)),
    edges=[call(MATRIX, floats(2, 4), 1), call(floats(26, 4), MATRIX + 4)],
    errors=[call(MATRIX, V), call(MATRIX, MATRIX, -1)],
)
row("renorm", call(MATRIX, 2, 0, 2.3), errors=[call(V, 2, 0, 1), call(MATRIX, 0, 0, 1), call(MATRIX, 2, 0, -1)])
EMPTY = floats(0, 3)
row(
    "linalg.vector_norm",
    call(X),
    call(X, 1, (0, 2), True),
    errors=[call(ints(3)), call(EMPTY, inf)],
    function=lambda lib, *args: lib.linalg.vector_norm(*args),
)
row(
    "linalg.matrix_norm",
    call(X),
    edges=[call(X, each, (2, 0)) for each in (1, -1, inf, -inf)],
    errors=[call(V), call(X, 3)],
    function=lambda lib, *args: lib.linalg.matrix_norm(*args),
)
row(
    "linalg.norm",
    call(X),
    edges=[call(MATRIX, 1), call(V, 1), call(X, None, 1, True), call(MATRIX, "fro")],
    errors=[call(X, 1), call(V, "fro")],
    function=lambda lib, *args: lib.linalg.norm(*args),
)
