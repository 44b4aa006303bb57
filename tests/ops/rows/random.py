"""The rows for `ops/random`."""

import numpy as np
from op_table import call, constant, each_dtype, floats, inf, ints, nan, row

row(
    "randint",
    call(5, (2, 3)),
    call(-2, 5, (), dtype=np.float32),
    call(high=5, size=(2,)),
    errors=[call(3, 3, (2,)), call(5, 3), call(0, 300, (2,), dtype=np.uint8)],
    values=False,
)
row("randperm", call(5), call(0), call(3, dtype=np.int32), errors=[call(-1), call(300, dtype=np.uint8)], values=False)

M = floats(2, 3)
row("uniform_", call(constant(M), -1, 2), errors=[call(constant(M), 2, 1), call(ints(3))], values=False)
row("normal_", call(constant(M), 1, 2), errors=[call(constant(M), 0, -1), call(ints(3))], values=False)
row("bernoulli_", call(constant(M), 0.3), edges=each_dtype(), errors=[call(constant(M), 1.5)], values=False)

CHANCES = floats(2, 3, low=0.1, high=0.9)
row("bernoulli", call(CHANCES), errors=[call(CHANCES + 1), call(ints(3))], values=False)

MATRIX = floats(3, 4)
row(
    "normal",
    call(MATRIX, 2.0),
    call(CHANCES[0], CHANCES),
    call(0, 1, (2, 3)),
    errors=[call(MATRIX, -1.0), call(CHANCES, -CHANCES), call(MATRIX, CHANCES)],
    values=False,
)

X = floats(2, 3, 4)
row(
    "multinomial",
    call(CHANCES, 2),
    call(CHANCES[0], 5, True),
    errors=[
        *(call(constant(bad), *how) for bad in ([0, 0], [1, -1], [1, nan], [1, inf]) for how in [(1,), (3, True)]),
        call(CHANCES, 4),
        call(CHANCES, 0),
        call(X, 1),
    ],
    values=False,
)
row("exponential_ geometric_", call(constant(MATRIX), 0.5), errors=[call(constant(MATRIX), -1.0)], values=False)
row("log_normal_ cauchy_", call(constant(MATRIX), 0, 0.5), errors=[call(constant(MATRIX), 0, 0)], values=False)
row("random_", call(ints(3), 5), call(constant(MATRIX), -2, 2), errors=[call(ints(3), 2, 2)], values=False)
row("randint_like", call(ints(3), 5), call(constant(MATRIX), -2, 2), errors=[call(ints(3), 2, 2)], values=False)
row("poisson", call(CHANCES), errors=[call(-CHANCES), call(ints(3))], values=False)
row("binomial", call(constant(floats(0, 3)), constant(floats(0, 3))), errors=[call(ints(2, 3), CHANCES)], values=False)
