"""The rows for `ops/spellings`."""

import numpy as np
from op_table import call, constant, floats, row

X = floats(2, 3, 4)
row("scalar_tensor", call(2), call(2.5, dtype=np.int64))
row("fill", call(X, 2))
row("empty_strided", call((2, 3), (1, 2)), values=False)
row("empty_permuted", call((2, 3, 4), (1, 2, 0)), errors=[call((2, 3), (0, 0))], values=False)
row("is_nonzero", call(floats(1)), errors=[call(X)], meta=False)
row("is_same_size", call(X, X), edges=[call(X, X[0])])
row("msort", call(X[0, 0]))
row("unsafe_chunk unsafe_split", call(X, 2, 1))
row("unsafe_split_with_sizes", call(X, (1, 2), 1))
row("chain_matmul", call(X[0], X[0].T, X[1]), errors=[call(X[0], X[0])])
row("dim_order", call(X), edges=[call(X[:, :1])], meta=False)
row(
    "apply_",
    call(constant(X)),
    errors=[call(X)],
    function=lambda lib, x: x.to("cpu", copy=True).apply_(lambda a: a * a + 1).to(x.device),
    meta=False,
)
row(
    "map_",
    call(constant(X), constant(X[0])),
    function=lambda lib, x, y: x.to("cpu", copy=True).map_(y.cpu(), max).to(x.device),
    meta=False,
)
