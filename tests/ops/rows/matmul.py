"""The rows for `ops/matmul`."""

import numpy as np
from op_table import bools, call, constant, floats, index, ints, nan, row

V = floats(3)
W = floats(4)

row("vdot", call(V, floats(3, seed=1)), errors=[call(V, W)])

A = floats(2, 3)
SCALAR = floats()
row("outer ger", call(V, W), edges=[call(V, ints(2)), call(floats(0), V)], errors=[call(A, V), call(SCALAR, V)])
B = floats(3, 4)
STACK = floats(2, 2, 3)
OTHER = floats(2, 3, 4)

for name, left, right, shape in [
    ("addmm", A, B, (2, 4)),
    ("addmv", A, V, (2,)),
    ("addr", V, W, (3, 4)),
    ("baddbmm", STACK, OTHER, (2, 2, 4)),
    ("addbmm", STACK, OTHER, (2, 4)),
]:
    row(
        name,
        call(floats(*shape), left, right, beta=0.5, alpha=-2),
        edges=[
            call(floats(*shape), left, right),
            *([] if name == "addbmm" else [call(floats(shape[-1]), left, right), call(SCALAR, left, right)]),
            call(constant(np.full(shape, nan)), left, right, beta=0),
            call(floats(*shape), left, right, beta=0, alpha=3),
            call(ints(*shape), ints(*left.shape), ints(*right.shape), beta=2, alpha=3),
            call(ints(*shape), left, right),
        ],
        errors=[
            call(floats(5), left, right),
            call(floats(3, *shape), left, right),
            call(SCALAR, left, floats(2, 2, 2)),
        ],
    )

row("older_addmm_", call(floats(2, 4), 0.5, -2, A, B), function=lambda lib, x, *args: x.clone().addmm_(*args))
SQUARE = floats(3, 3)
row(
    "matrix_power",
    call(SQUARE / 2, 3),
    edges=[call(floats(2, 3, 3) / 2, n) for n in (0, 1, 2, 6)] + [call(SQUARE + np.diag(np.float32([5, 6, 7])), -2)],
    errors=[call(A, 2), call(V, 2)],
)
row(
    "cross",
    call(A, floats(2, 3, seed=1), -1),
    edges=[call(SQUARE, floats(3, 3, seed=1)), call(A, floats(1, 3), 1), call(ints(3), index(1, 2, 3))],
    errors=[call(W, W), call(A, A, 0), call(A, V, -1), call(V, ints(3)), call(A, A, 2)],
)

row(
    "matmul",
    call(A, B),
    call(STACK, OTHER),
    edges=[
        *(call(a, b) for a in (V, A, STACK) for b in (V, B, OTHER)),
        call(floats(3, 1, 2, 3), OTHER),
        call(floats(2, 0), floats(0, 4)),
        call(floats(0, 2, 3), B),
        call(ints(2, 3), ints(3, 4)),
        call(ints(2, 3, dtype=np.uint8), ints(3, 4, dtype=np.uint8)),
        call(bools(2, 3), bools(3, 4)),
    ],
    errors=[call(A, A), call(floats(), V), call(floats(3, 2, 3), OTHER), call(A, ints(3, 4)), call(A, 2)],
)
row("__matmul__", call(A, B))
row("mm", call(A, B), errors=[call(A, V), call(STACK, B), call(A, A)])
row("bmm", call(STACK, OTHER), errors=[call(A, B), call(STACK[:1], OTHER)])
row("mv", call(A, V), errors=[call(A, B), call(B, V)])
row("dot", call(V, floats(3, seed=1)), edges=[call(floats(0), floats(0))], errors=[call(A, V), call(V, floats(4))])
