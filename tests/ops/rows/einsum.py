"""The rows for `ops/einsum`."""

import numpy as np
from op_table import call, floats, index, ints, row

A = floats(2, 3)
B = floats(3, 4)
V = floats(3)
STACK = floats(2, 2, 3)
OTHER = floats(2, 3, 4)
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
SCALAR = floats()
row("inner", call(STACK, A), edges=[call(V, V), call(SCALAR, A)], errors=[call(A, B), call(A, floats(1))])
row("kron", call(A, B), edges=[call(V, floats(1, 2)), call(SCALAR, SCALAR), call(floats(0, 2), A), call(ints(2), V)])
W = floats(4)
SQUARE = floats(3, 3)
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
