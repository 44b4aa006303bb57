"""The rows for `ops/from_data`."""

import numpy as np
from op_table import DTYPES, call, each_dtype, floats, row

M = floats(2, 3)

DATA = [1, 2.5, True, [], [[], []], [1, 2.5], [True, 2], [[1, 2], (3, 4)], range(3), [2**40], [np.float32(1), 2]]
row(
    "tensor as_tensor",
    *map(call, DATA),
    call(M),
    edges=[
        *(call([0, 1.7, 3], dtype=each) for each in DTYPES),
        call([floats(), floats()]),
        call([300], dtype=np.uint8),
    ],
    errors=[call([[1, 2], [3]]), call("a"), call(["a"]), call(None), call([2**70]), call([M, M]), call({1: 2})],
)
row("new_tensor", call(M, [1, 2]), edges=each_dtype([1, 0]))
