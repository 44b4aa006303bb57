"""Windows, diagonals, repeats, and the other ways to join, split and reorder."""

import numpy as np
from op_table import bools, call, constant, each_dtype, exactly, floats, index, ints, row

X, M, V, SQUARE, SCALAR, EMPTY = floats(2, 3, 4), floats(2, 3), floats(3), floats(3, 3), floats(), floats(0, 3)

row("ravel", call(X), edges=[call(SCALAR), call(EMPTY)])
row("atleast_1d atleast_2d atleast_3d", call(SCALAR), call(V, M, X), call([SCALAR, V]))
row("moveaxis swapaxes swapdims", call(X, 0, -1), errors=[call(X, 0, 3)])
row("broadcast_shapes", call((2, 1), (3,), 1), edges=[call(), call((0,), (1,))], errors=[call((2,), (3,))])
row("view_as_own_dtype", call(ints(3)), function=lambda lib, x: x.view(x.dtype))
row(
    "unfold",
    call(X, 2, 2, 1),
    call(X, -2, 1, 2),
    edges=[call(SCALAR, 0, 1, 1), call(X, 1, 0, 1), call(EMPTY, 1, 2, 1)],
    errors=[call(X, 1, 4, 1), call(X, 1, 2, 0), call(X, 3, 1, 1)],
)
row(
    "as_strided",
    call(X, (3, 2), (2, 3), 1),
    errors=[call(X, (5, 5), (5, 1)), call(X, (2,), (-1,)), call(X, (2, 2), (1,))],
    function=lambda lib, x, *args: x.contiguous().as_strided(*args),
)
row("overlapping_strides", call(X), function=lambda lib, x: x.contiguous().as_strided((3, 3), (1, 1)).clone())
row(
    "resize_",
    call(constant(X), (3, 2)),
    call(constant(M), (4, 4)),
    errors=[call(constant(M), (-1,)), call(M, (2,))],
    function=lambda lib, x, size: (y := x.flatten().clone().resize_(size)).flatten()[:6] + y.numel(),
)
row("resize_as_", call(ints(2, 3), ints(3, 2)), function=lambda lib, x, other: x.flatten().clone().resize_as_(other))

row("concat concatenate", call([M, floats(2, 1)], axis=1), errors=[call([M, X])])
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

row("fliplr flipud", call(X), edges=[call(V), call(EMPTY)], errors=[call(SCALAR)])
row(
    "rot90",
    call(M),
    edges=[call(X, turns, (2, 0)) for turns in range(-1, 4)],
    errors=[call(V), call(X, 1, (0, 0)), call(X, 1, (0, 3)), call(X, 1, (0,))],
)
row(
    "roll",
    call(X, 1, -1),
    call(X, (-4, 1), (1, 0)),
    edges=[call(X, 5), call(X, 4, 2), call(X, (1, 2), (2, 2)), call(EMPTY, 1, 0), call(SCALAR, 1), call(bools(3), 1)],
    errors=[call(X, (1, 2), 0), call(X, (1, 2)), call(X, 1, 3)],
)

REPEAT_EDGES = [call(M, (1, 1)), call(M, (0, 2)), call(SCALAR, ()), call(SCALAR, (2,)), call(EMPTY, (2, 2))]
row("repeat", call(M, (2, 1, 3)), edges=REPEAT_EDGES, errors=[call(M, (2,)), call(M, (-1, 1))])
row("tile", call(M, (2,)), call(M, (2, 1, 3)), edges=REPEAT_EDGES, errors=[call(M, (-1,))])
row(
    "repeat_interleave",
    call(M, 2),
    call(M, 3, 0),
    call(M, index(2, 0, 3), -1, output_size=5),
    edges=[
        call(M, index(0, 2), 0),
        call(M, index(2)),
        call(index(1, 0, 2)),
        call(M, 0),
        call(SCALAR, 2),
        call(index()),
    ],
    errors=[
        call(M, -1),
        call(M, index(1, -1), 0),
        call(M, index(1, 2), 1),
        call(M, floats(2), 0),
        call(M, 2, 2),
        call(M, 2, output_size=5),
        call(M, index(1, 2), 0, output_size=2),
        call(M, index(1, 2), 0, output_size=4),
    ],
)
row(
    "meshgrid",
    call(V, floats(2), indexing="ij"),
    call([V, floats(2), SCALAR], indexing="xy"),
    edges=[call(V), call(V, indexing="xy"), call(V, floats(0))],
    errors=[call(V, M), call(V, ints(2)), call(V, V, indexing="yx"), call([])],
)
row("cartesian_prod", call(V, floats(2)), edges=[call(V), call(V, floats(0))], errors=[call(V, M)])
row(
    "combinations",
    call(V),
    call(V, 2, with_replacement=True),
    edges=[call(V, r) for r in (0, 1, 4)],
    errors=[call(M), call(V, -1)],
)

row(
    "diagonal",
    call(M),
    call(X, -1, 2, 0),
    edges=[call(M, 1), call(M, 9), call(M, -9), call(EMPTY)],
    errors=[call(V), call(X, 0, 1, -2), call(X, 0, 0, 3)],
)
row(
    "diag", call(V, -1), call(M, 1), edges=[call(floats(0)), call(M, 9), call(bools(3))], errors=[call(X), call(SCALAR)]
)
row("diag_embed", call(M), call(M, 1, 2, 0), errors=[call(M, 0, 1, 1), call(M, 0, 0, 3)])
row("diagflat", call(M, -1), edges=[call(SCALAR)])
row("block_diag", call(M, V, SCALAR), edges=[call(ints(2, 2), M), call(EMPTY, V), call()], errors=[call(M, X)])
row("trace", call(M), edges=[call(ints(3, 3)), call(EMPTY)], errors=[call(V), call(X)])
row(
    "fill_diagonal_",
    call(M, 7),
    call(floats(7, 2), 7, wrap=True),
    edges=[call(floats(2, 2, 2), 1), call(floats(7, 2), 7), call(SQUARE, 1, True), call(bools(2, 2), True)],
    errors=[call(V, 1), call(X, 1)],
    function=lambda lib, x, *args, **kwargs: x.contiguous().clone().fill_diagonal_(*args, **kwargs),
)
row("tril triu", call(X), call(X, -1), edges=[call(M, 9), call(EMPTY), *each_dtype(1)], errors=[call(V)])
row(
    "tril_indices triu_indices",
    call(3, 4),
    call(4, 3, -1, dtype=np.int32),
    edges=[call(0, 2), call(2, 2, 9)],
    errors=[call(-1, 2)],
)
