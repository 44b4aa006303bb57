"""The rows for `nn/functional/embedding`."""

import numpy as np
from op_table import call, floats, functional, index, ints

TABLE = floats(5, 4)
PICKS = ints(2, 6, low=0, high=5)
functional(
    "embedding",
    call(PICKS, TABLE),
    call(PICKS, TABLE, -2),
    edges=[call(PICKS, TABLE, scale_grad_by_freq=True), call(PICKS[0, 0, ...], TABLE), call(PICKS[:0], TABLE)],
    errors=[call(floats(2), TABLE), call(PICKS, floats(5)), call(index(5), TABLE)],
)
functional(
    "one_hot",
    call(PICKS, 6),
    edges=[call(PICKS), call(index(), 3), call(PICKS[0, 0, ...], 5)],
    errors=[call(floats(2), 3), call(index()), call(index(3), 3), call(index(-1), 3), call(PICKS.astype(np.int32), 5)],
)
