"""Square brackets, and the named ops that read by index."""

import numpy as np
import torch
from op_table import SPECIAL, bools, call, each_dtype, exactly, floats, index, ints, row, typed

X, M, SCALAR, EMPTY = floats(3, 4, 5), floats(3, 4), floats(), floats(0, 3)
at = np.s_

BASIC = [at[1], at[-1, 2, 3], at[1:, ::2], at[..., 1:-1], at[None, 1, ..., None, ::3], at[:, 9:], at[2:1], at[-9:9]]
BASIC += [at[...], (), at[exactly(1, np.int64)], at[:, np.int64(2)], at[:, : exactly(2, np.int64)]]
PICKED = [
    at[index(2, 0)], at[:, index(-1, 1)], at[index(0, 2), index(1, 3)], at[index(0, 2), :, index(1, 3)],
    at[:, index([0], [3]), index(1, 2, 4)], at[1, :, index(1, 3)], at[index(1, 0), None, ..., 2], at[[2, 0]],
    at[:, [1, 2], 1:], at[[0, 1], [1, 2], [2, 3]], at[exactly([1], np.int32)], at[index()], at[[]], at[:, range(2)],
    at[index(1, 0), ..., index(1, 2)], at[:, index(1, 0), ..., index(1, 2)], at[1:, index(1, 0), None, index(2)],
]  # fmt: skip
MASKED = [
    at[bools(3, 4, 5)], at[bools(3, 4)], at[:, exactly([1, 0, 0, 1], np.bool_)], at[..., bools(4, 5)],
    at[[True, False, True]], at[exactly([1, 0, 1], np.bool_), :, index(1, 3)], at[np.zeros(3, np.bool_)],
    at[1, bools(4, 5)], at[True], at[False], at[:, True, 1], at[exactly(1, np.bool_)],
]  # fmt: skip
REPEATED = [at[index(1, 1, 0, 1)], at[index([0, 0], [2, 0]), index(1, 1)]]
WRONG = [
    at[3], at[-4], at[0, 0, 0, 0], at[::0], at[::-1], at[1.0], at[0.5:], at[floats(2)], at[index(3)],
    at[:, index(-5)], at[bools(4)], at[index(0, 1), index(0, 1, 2)], at[[0.5, "a"]], at[bools(3, 4, 5, 1)],
]  # fmt: skip
KEYS = BASIC + PICKED + MASKED


def selected(key):
    """The shape that a subscript picks from X."""

    def convert(item):
        return torch.tensor(item) if isinstance(item, np.ndarray) else item

    return torch.empty(X.shape)[tuple(map(convert, key)) if isinstance(key, tuple) else convert(key)].shape


def assign(lib, x, key, value):
    x = x.clone()
    x[key] = value
    return x


def add_to(lib, x, key, value):
    x = x.clone()
    x[key] += value
    return x


row(
    "__getitem__",
    *(call(X, key) for key in [*BASIC[:5], *PICKED[:5], *REPEATED]),
    edges=[
        *(call(X, key) for key in KEYS),
        *(call(SCALAR, key) for key in (None, ..., (), True, 0, at[:])),
        *(call(EMPTY, key) for key in (at[:, 1], at[:, index(1)], index(), index(0), bools(0))),
        *each_dtype(index(1, 1, 0)),
        call(X, exactly([1, 0, 1], np.uint8)),
    ],
    errors=[call(X, key) for key in WRONG],
)
row(
    "__setitem__",
    *(call(X, key, floats(*selected(key))) for key in [BASIC[2], *PICKED[:2]]),
    call(X, bools(3, 4), 7),
    edges=[
        *(call(X, key, value) for key in KEYS for value in (floats(*selected(key)), -2.5)),
        *(call(X, key, value) for key in (1, index(2, 0), bools(3, 4)) for value in (floats(5), SCALAR, floats(1, 1))),
        *(call(X, key, value) for key in (1, index(2, 0), bools(3, 4)) for value in (ints(5), ints(), True)),
        *(each for key in (at[:, 1], index(1), bools(2, 3)) for each in each_dtype(key, 3.7)),
        call(X, 0, floats(1, 1, 4, 5)),
        call(SCALAR, ..., 1),
    ],
    errors=[
        *(call(X, key, 0) for key in WRONG),
        *(call(X, key, value) for key in (0, index(0), bools(3, 4)) for value in (floats(2), "a", [1.0])),
        call(typed(np.uint8, 3), 0, 300),
    ],
    function=assign,
)
row("augmented_assignment", call(X, at[1:, 2], floats(5)), call(X, index(2, 0), SCALAR), function=add_to)

PICKS = index([3, 3], [0, 1])
row(
    "gather",
    call(M, 1, PICKS),
    call(M, -2, index([2, 0, 2, 2])),
    edges=[
        call(SCALAR, 0, exactly(0, np.int64)),
        call(SCALAR, 0, index(0, 0)),
        call(M, 0, ints(0, 2)),
        call(M, 1, PICKS.astype(np.int32)),
        *each_dtype(1, PICKS, shape=(3, 4)),
    ],
    errors=[call(M, 0, PICKS), call(M, 1, -PICKS), call(M, 1, index(0)), call(M, 2, PICKS), call(M, 1, floats(2, 2))],
)
row(
    "index_select",
    call(X, 1, index(3, 0, 3)),
    call(X, -1, exactly([1], np.int32)),
    edges=[call(X, 0, index()), call(X, 0, exactly(1, np.int64)), call(SCALAR, 0, index(0)), *each_dtype(1, index(2))],
    errors=[
        call(X, 0, index(3)),
        call(X, 0, index(-1)),
        call(X, 0, PICKS),
        call(X, 0, floats(1)),
        call(X, 3, index(0)),
    ],
)
row(
    "nonzero",
    call(bools(3, 4, 5)),
    call(bools(3, 4), as_tuple=True),
    edges=[call(SPECIAL), call(SCALAR), call(exactly(0)), call(SCALAR, as_tuple=True), call(EMPTY), *each_dtype()],
    meta=False,
)
row("argwhere", call(bools(3, 4)), edges=[call(SCALAR), call(SPECIAL)], meta=False)
row(
    "masked_select",
    call(M, bools(3, 4)),
    call(M, bools(2, 1, 4)),
    edges=[call(SCALAR, exactly(1, np.bool_)), call(M, exactly(0, np.bool_)), call(EMPTY, bools(3))],
    errors=[call(M, ints(3, 4)), call(M, bools(3))],
    meta=False,
)
row(
    "take",
    call(M, index([11, -1], [0, 5])),
    edges=[call(SCALAR, index(0, 0)), call(M, exactly(2, np.int64)), call(EMPTY, index())],
    errors=[call(M, index(12)), call(M, index(-13)), call(EMPTY, index(0)), call(M, floats(1))],
)
row(
    "take_along_dim",
    call(M, index([3, 3, 0]), 1),
    call(M[0], index(3, 0)),
    edges=[call(floats(1, 4), PICKS, -1), call(M, -PICKS[:1], 1), call(M, ints(3, 0), 1)],
    errors=[call(M, index(0), 1), call(M, PICKS, 1), call(M, floats(3, 1), 1), call(M, PICKS, 2)],
)
row(
    "unravel_index",
    call(index([0, 7], [23, 13]), (2, 3, 4)),
    edges=[call(exactly(4, np.int32), 5), call(index(-1, 7), (2, 3))],
    errors=[call(floats(1), (2,)), call(index(0), (-1,))],
)
