"""Products that are composed from matmul."""

import numpy as np
from op_table import call, constant, floats, index, ints, nan, row

A, B, V, W, SCALAR, SQUARE = floats(2, 3), floats(3, 4), floats(3), floats(4), floats(), floats(3, 3)
STACK, OTHER = floats(2, 2, 3), floats(2, 3, 4)

row("vdot", call(V, floats(3, seed=1)), errors=[call(V, W)])
row("outer ger", call(V, W), edges=[call(V, ints(2)), call(floats(0), V)], errors=[call(A, V), call(SCALAR, V)])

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
row(
    "matrix_power",
    call(SQUARE / 2, 3),
    edges=[call(floats(2, 3, 3) / 2, n) for n in (0, 1, 2, 6)],
    errors=[call(A, 2), call(V, 2)],
)
row(
    "cross",
    call(A, floats(2, 3, seed=1), -1),
    edges=[call(SQUARE, floats(3, 3, seed=1)), call(A, floats(1, 3), 1), call(ints(3), index(1, 2, 3))],
    errors=[call(W, W), call(A, A, 0), call(A, V, -1), call(V, ints(3)), call(A, A, 2)],
)
row(
    "tensordot",
    call(STACK, OTHER),
    call(STACK, OTHER, ([2, 0], [1, 0])),
    edges=[
        call(A, B, 1),
        call(A, V, 0),
        call(A, A),
        call(A, floats(1, 4), 1),
        call(floats(2, 0), floats(0, 4), 1),
        call(A, B, index([1], [0])),
    ],
    errors=[call(A, B), call(A, B, 3), call(A, B, -1), call(A, B, ([0, 1], [0])), call(A, ints(3, 4), 1)],
)
row("inner", call(STACK, A), edges=[call(V, V), call(SCALAR, A)], errors=[call(A, B), call(A, floats(1))])
row("kron", call(A, B), edges=[call(V, floats(1, 2)), call(SCALAR, SCALAR), call(floats(0, 2), A), call(ints(2), V)])
row(
    "einsum",
    call("ij,jk->ik", A, B),
    call("bij, bjk -> kbi", [STACK, OTHER]),
    call("ii->i", SQUARE),
    call("ij", A),
    edges=[
        call("ji", A),
        call("ii", SQUARE),
        call("ij->", A),
        call("ij->j", floats(1, 3)),
        call("ij->i", ints(2, 3, dtype=np.int32)),
        call("i,i", V, V),
        call("i,j", V, ints(4)),
        call("i,i", ints(3, dtype=np.int32), ints(3, dtype=np.int32)),
        call("bA,Aa", A, B),
        call("...j,jk", STACK, B),
        call("...i,...i->...", STACK, floats(1, 3)),
        call("i...->i", STACK),
        call("iij,jk->ki", STACK, B),
        call("ij,jk,k->i", A, B, W),
        call("ij,jk->ik", floats(2, 0), floats(0, 4)),
        call("ij,jk->ik", floats(2, 1), B),
        call(",i", SCALAR, V),
        call("", SCALAR),
        call(A, [0, 1], B, [1, 27]),
        call(STACK, [..., 1], B, [1, 2], [2, ...]),
    ],
    errors=[
        call("ij"),
        call("ij,jk", A),
        call("ij", A, B),
        call("ijk", A),
        call("i", A),
        call("ijk...", A),
        call("i1", A),
        call("..i", A),
        call("...i...", A),
        call("ii", A),
        call("ij->k", A),
        call("ij->ii", A),
        call("ij-i", A),
        call("ij,jk", A, A),
        call("...,...", A, B),
        call("ij,jk", A, ints(3, 4)),
        call("i", 1.0),
        call(A, [0, 52]),
    ],
)
