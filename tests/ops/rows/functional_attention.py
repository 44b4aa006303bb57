"""The rows for `nn/functional/attention`."""

import numpy as np
from op_table import bools, call, constant, exactly, floats, functional, inf, ints

Q = floats(2, 4, 3, 4)
K = floats(2, 4, 5, 4)
V = floats(2, 4, 5, 2)
functional(
    "scaled_dot_product_attention",
    call(Q, K, V, is_causal=True),
    edges=[
        call(Q, K, V, scale=0.3),
        call(Q, K, V, bools(2, 1, 3, 5)),
        call(Q, K, V, floats(3, 5)),
        call(Q, K, V, exactly([[False], [True], [True]], np.bool_)),
        call(Q, K, V, constant([[-inf] * 5, [0, -inf, 1, 2, 3], [0] * 5])),
        call(Q, K[:, :2], V[:, :2], enable_gqa=True),
        call(Q, K[:, :, :0], V[:, :, :0]),
        call(Q, K, V, dropout_p=1.0),
    ],
    errors=[
        call(Q, V, V),
        call(Q[0, 0, 0], K, V),
        call(Q, K, V, ints(3, 5)),
        call(Q, K, V, bools(5, 3)),
        call(Q, K[:, :3], V[:, :3], enable_gqa=True),
    ],
)
