"""Matrix products, convolution and pooling. Their kernels have tests of their own, over many sizes."""

import numpy as np
from op_table import bools, call, exactly, floats, inf, ints, nan, row

A, B, V = floats(2, 3), floats(3, 4), floats(3)
STACK, OTHER = floats(2, 2, 3), floats(2, 3, 4)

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

IMAGES, FILTERS = floats(2, 2, 5, 4), floats(4, 2, 3, 2, low=-0.5, high=0.5)
row(
    "conv2d",
    call(IMAGES, FILTERS, floats(4)),
    edges=[
        call(IMAGES, FILTERS[:, :1], None, (2, 1), (1, 2), (1, 2), 2),
        call(IMAGES[0], FILTERS, padding="same"),
        call(IMAGES[:0], FILTERS, padding="valid"),
    ],
    errors=[
        call(IMAGES, FILTERS[:, :1]),
        call(IMAGES, FILTERS, floats(3)),
        call(IMAGES[0, 0], FILTERS),
        call(IMAGES[..., :1], FILTERS),
        call(IMAGES, FILTERS, stride=0),
        call(IMAGES, FILTERS, padding=-1),
        call(IMAGES, FILTERS, stride=2, padding="same"),
        call(IMAGES, FILTERS, groups=3),
    ],
)
row(
    "max_pool2d",
    call(IMAGES, 2),
    call(IMAGES, (3, 2), (2, 1), 1, (1, 2), True),
    edges=[call(np.ones((1, 4, 4), np.float32), 2), call(exactly([[[1, nan, -inf, -inf], [2, 3, -inf, -inf]]]), 2)],
    errors=[call(IMAGES, 6), call(IMAGES, 2, padding=2), call(A, 2), call(IMAGES, 0), call(IMAGES, (2, 2, 2))],
)
