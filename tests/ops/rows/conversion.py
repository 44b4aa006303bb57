"""The rows for `ops/conversion`."""

import numpy as np
from op_table import SPECIAL, call, constant, each_dtype, exactly, floats, ints, row

M = floats(2, 3)
row("fill_", call(constant(M), 2), call(constant(M), floats()), edges=each_dtype(2.7), errors=[call(ints(3), ints(3))])
row("zero_", call(constant(M)), edges=each_dtype())

X = floats(2, 3, 4)
SCALAR = floats()
EMPTY = floats(0, 3)

row("clone contiguous", call(X), edges=[call(SCALAR), call(EMPTY), *each_dtype()])
row(
    "float long int byte char short",
    call(M * 4 + 9),
    edges=[*each_dtype(), call(exactly([2**40 + 3, -1, 256], np.int64))],
)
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
