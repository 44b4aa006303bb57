"""The rows for `ops/joining`."""

import numpy as np
from op_table import DTYPES, call, constant, exactly, floats, index, ints, row, typed

X = floats(2, 3, 4)
M = floats(2, 3)

row("concat concatenate", call([M, floats(2, 1)], axis=1), errors=[call([M, X])])
V = floats(3)
SCALAR = floats()
row(
    "hstack vstack row_stack dstack column_stack",
    call([M, floats(2, 3, seed=1)]),
    call((V, constant(V))),
    edges=[call([SCALAR, SCALAR]), call([X, X]), call([V, M]), call([floats(2), M])],
    errors=[call([]), call([M, floats(4, 5)])],
)
row(
    "stack_of_slices", *(call(X, dim) for dim in (0, -1)), function=lambda lib, x, dim: lib.stack([*x[1], x[0, 1]], dim)
)
row("cat_of_slices", call(X), function=lambda lib, x: lib.cat([x[:, :2, i : i + 2] for i in (2, 0, 1, 1)], 1))
row("split_with_sizes", call(X, [1, 0, 3], -1), errors=[call(X, [1, 2])])
row(
    "tensor_split",
    call(X, 3, -1),
    call(X, indices=(1, 3), dim=2),
    call(X, sections=2),
    edges=[call(X, 5), call(X, [2, 1, -1, 9], 1), call(X, index(1, 2), 1), call(X, exactly(2, np.int64)), call(X, ())],
    errors=[call(X, 0), call(SCALAR, 1), call(X, 2, 3), call(X, floats(1))],
)
row("vsplit hsplit dsplit", call(floats(2, 2, 4), 2), call(X, [1]), edges=[call(V, 3), call(M, 1)], errors=[call(X, 5)])
EMPTY = floats(0, 3)

MIXED = [call([M, typed(each, 2, 3)], 1) for each in DTYPES[1:]] + [call([typed(np.uint8, 3), typed(np.bool_, 3)])]
NOT_JOINABLE = [call([]), call([M, X]), call([M, floats(3, 2)]), call([M, M], 3), call(M), call([M, 1.0])]
row(
    "cat",
    call([M, floats(1, 3), constant(M)]),
    call((M, floats(2, 1)), dim=-1),
    edges=[*MIXED, call([M]), call([EMPTY, M]), call([floats(0), ints(2, 3)], 1), call([floats(0), floats(0)])],
    errors=[*NOT_JOINABLE, call([SCALAR, SCALAR])],
)
row(
    "stack",
    call([M, floats(2, 3, seed=1)]),
    call((M, constant(M), M), -1),
    edges=[*MIXED, call([SCALAR, SCALAR]), call([EMPTY, EMPTY], 1)],
    errors=NOT_JOINABLE,
)
row(
    "split",
    call(X, 2, 1),
    call(X, [1, 0, 3], -1),
    edges=[call(X, 9), call(EMPTY, 2), call(EMPTY, 0)],
    errors=[call(X, 0), call(X, -1), call(X, [1, 2]), call(X, [3, -1]), call(SCALAR, 1), call(X, 1, 3)],
)
row("chunk", call(X, 2, 1), call(X, 3, -1), edges=[call(X, 5), call(EMPTY, 2)], errors=[call(X, 0), call(SCALAR, 1)])
row("unbind", call(X), call(X, -2), edges=[call(EMPTY), call(EMPTY, 1)], errors=[call(SCALAR), call(X, 3)])
row("one_part_of_several", call(X), function=lambda lib, x: x.unbind(1)[1] + x.split(1, 1)[2][:, 0])
row("iteration", call(X), errors=[call(SCALAR)], function=lambda lib, x: [*x, reversed(x)])
