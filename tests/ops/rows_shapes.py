"""Views, joining, splitting and conversion."""

import numpy as np
from op_table import DTYPES, SPECIAL, call, constant, each_dtype, exactly, floats, ints, row, typed

X, M, ONES, SCALAR, EMPTY = floats(2, 3, 4), floats(2, 3), floats(1, 3, 1), floats(), floats(0, 3)

row(
    "reshape view",
    call(X, (6, 4)),
    call(X, (-1,)),
    call(X, (2, 1, -1, 2)),
    edges=[call(SCALAR, (1, 1)), call(floats(1), ()), call(EMPTY, (3, 0, 5)), call(EMPTY, (-1, 3)), *each_dtype((6,))],
    errors=[call(X, (5, -1)), call(X, (-1, -1)), call(X, (-2, -12)), call(EMPTY, (0, -1)), call(X, (6.0, 4))],
)
row("reshape_as view_as", call(X, floats(6, 4)), errors=[call(X, M), call(X, (24,))])
row(
    "flatten",
    call(X),
    call(X, 1),
    call(X, 0, -2),
    edges=[call(SCALAR), call(EMPTY), call(X, 1, 1)],
    errors=[call(X, 2, 1), call(X, 3)],
)
row(
    "unflatten",
    call(X, 2, (2, 2)),
    call(X, -2, (-1, 1)),
    errors=[call(X, 2, (3, 2)), call(X, 3, (1,)), call(X, 0, ()), call(SCALAR, 0, (1,))],
)
row(
    "squeeze",
    call(ONES),
    call(ONES, -1),
    call(ONES, (0, 1)),
    edges=[call(SCALAR, 0), call(ONES, ())],
    errors=[call(ONES, 3), call(ONES, (0, 0))],
)
row("unsqueeze", call(M, 0), call(M, -1), edges=[call(SCALAR, 0), call(EMPTY, 1)], errors=[call(M, 3), call(SCALAR, 1)])
row(
    "permute",
    call(X, (2, 0, -2)),
    edges=[call(SCALAR, ())],
    errors=[call(X, (0, 1)), call(X, (0, 1, 1)), call(X, (0, 1, 3))],
)
row("transpose", call(X, 0, -1), edges=[call(X, 1, 1), call(SCALAR, 0, -1)], errors=[call(X, 0, 3)])
row("t", call(M), edges=[call(M[0]), call(SCALAR)], errors=[call(X)])
row("T", call(M), edges=[call(X), call(SCALAR)])
row("mT", call(X), errors=[call(M[0])])
row(
    "movedim",
    call(X, 0, -1),
    call(X, (0, 1), (2, 0)),
    edges=[call(SCALAR, 0, 0), call(X, (), ())],
    errors=[call(X, (0, 1), (1,)), call(X, (0, 0), (1, 2)), call(X, 3, 0)],
)
row(
    "expand broadcast_to",
    call(ONES, (2, 2, -1, 4)),
    edges=[call(SCALAR, (2,)), call(ONES, (0, 3, 2)), call(SCALAR, ())],
    errors=[call(M, (4, 3)), call(M, (3,)), call(M, (-1, 2, 3)), call(ONES, (-2, 3, 1))],
)
row("expand_as", call(ONES, X), errors=[call(M, X)])
row("broadcast_tensors", call(ONES, floats(4), SCALAR), edges=[call(M, ints(3))], errors=[call(M, X)])
row("select", call(X, 1, 2), call(X, -1, -4), errors=[call(X, 1, 3), call(X, 3, 0), call(SCALAR, 0, 0)])
row(
    "narrow",
    call(X, 2, 1, 2),
    call(X, -2, -2, 2),
    edges=[call(X, 0, 2, 0), call(EMPTY, 0, 0, 0)],
    errors=[call(X, 0, 1, 2), call(X, 0, 3, 0), call(X, 0, 0, -1), call(SCALAR, 0, 0, 1)],
)
row(
    "flip",
    call(X, (0, -1)),
    edges=[call(X, ()), call(SCALAR, (0,)), call(EMPTY, (0,)), *each_dtype((1,))],
    errors=[call(X, (0, 0)), call(X, (3,))],
)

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

row("clone contiguous", call(X), edges=[call(SCALAR), call(EMPTY), *each_dtype()])
row("detach", call(X))
row("float long int byte", call(M * 4 + 9), edges=[*each_dtype(), call(exactly([2**40 + 3, -1, 256], np.int64))])
row("bool", call(SPECIAL), edges=[*each_dtype(), call(exactly([2**32, 256, 0], np.int64))])
row("double", call(M), edges=each_dtype(), function=lambda lib, x: x.double().to(x))
row("to", call(M, np.int32), call(M, np.float32), call(M, np.float32, copy=True), call(ints(3), constant(M)))
row("type_as", call(ints(3), M), call(M, M), errors=[call(M, 1)])
row(
    "copy_",
    call(constant(M), floats(3)),
    edges=[*each_dtype(ints(2, 3)), call(ints(2, 3), M), call(constant(M), 2), call(M, M), call(ints(3), ints(1, 3))],
    errors=[call(constant(M), floats(2))],
)
row("item", call(SCALAR), edges=each_dtype(shape=(1, 1)), errors=[call(M), call(EMPTY)], meta=False)
row("tolist", call(X), call(SCALAR), edges=[call(EMPTY), *each_dtype()], meta=False)
row("__bool__ __int__ __float__ __index__", call(ints(1)), edges=[call(SCALAR), call(M), call(EMPTY)], meta=False)
row("size stride", call(X), call(X, -1), errors=[call(X, 3), call(SCALAR, 0)])
row("dim numel is_contiguous storage_offset element_size __len__", call(X), edges=[call(SCALAR), call(ONES)])
