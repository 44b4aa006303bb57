"""The rows for `ops/creation`."""

import numpy as np
from op_table import DTYPES, call, each_dtype, floats, inf, nan, row

SIZES = [call(2, 3), call((2, 0)), call(()), call(size=[3], requires_grad=True)]
BAD_SIZES = [call(-1), call(2.0), call(), call(2, dtype="float32"), call(2, dtype=np.int64, requires_grad=True)]

row("zeros ones", *SIZES, edges=[call(3, dtype=each) for each in DTYPES], errors=BAD_SIZES)
row("empty rand randn", *SIZES, edges=[call(3, dtype=each) for each in DTYPES], errors=BAD_SIZES, values=False)
row(
    "full",
    *(call((2, 3), value) for value in (2.5, 2**40, True, -inf)),
    edges=[call((3,), value, dtype=each) for each in DTYPES for value in (2.7, -1, 300, nan, 1e39)],
    errors=[call((-1,), 0), call((2,), "a"), call(2, 1.0)],
)

M = floats(2, 3)
row("zeros_like ones_like", call(M), call(M, dtype=np.int32), edges=each_dtype(), errors=[call([1])])
row("empty_like rand_like randn_like", call(M), edges=each_dtype(), values=False)
row("full_like", call(M, 2), edges=each_dtype(2.7))
row("new_zeros new_ones", call(M, 3, 1), call(M, (), dtype=np.bool_), edges=each_dtype((2,)), errors=[call(M, -1)])
row("new_empty", call(M, 3, 1), edges=each_dtype((2,)), values=False)
row("new_full", call(M, (3,), 2), edges=each_dtype((2,), 2.7))
row(
    "arange",
    call(5),
    call(2, 11, 3),
    call(1, -1, -0.25),
    edges=[
        call(0),
        call(5.0),
        call(0, 1, 0.1),
        call(2**40, 2**40 + 3),
        call(end=3),
        call(0.5, 4, dtype=np.int64),
        *(call(4, dtype=each) for each in DTYPES),
    ],
    errors=[call(0, 5, 0), call(5, 0), call(inf), call("a"), call()],
)
row(
    "linspace",
    call(-1, 2, 7),
    edges=[call(3, 5, 1), call(3, 5, 0), call(0, 10, 4, dtype=np.int64)],
    errors=[call(0, 1, -1), call(0, 1, 2.0)],
)
row("logspace", call(-1, 2, 7), call(0, 3, 4, base=2), edges=[call(3, 5, 1)], errors=[call(0, 1, -1)])
row("eye", call(3), call(2, 4), edges=[call(0), *(call(3, dtype=each) for each in DTYPES)], errors=[call(-1)])
