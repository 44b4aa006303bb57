"""Square brackets, and the named indexing ops."""

import numpy as np
import torch
from op_table import DTYPES, SPECIAL, bools, call, each_dtype, exactly, floats, index, ints, row, typed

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

PICKS, DISTINCT = index([3, 3], [0, 1]), index([3, 1], [0, 2])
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
TYPED = [call(typed(each, 3, 4), 1, DISTINCT, typed(each, 2, 2)) for each in DTYPES[1:]]
MISFITS = [call(M, 0, PICKS, M), call(M, 1, PICKS, floats(1, 2)), call(M, 1, PICKS, ints(2, 2)), call(M, 2, PICKS, M)]
row(
    "scatter",
    call(M, 1, DISTINCT, floats(2, 2)),
    call(M, 1, PICKS, 2.5),
    call(ints(3, 4), 1, PICKS, ints(2, 2), reduce="add"),
    edges=[*TYPED, call(M, 1, DISTINCT, floats(3, 3)), call(M, 1, DISTINCT, value=1), call(M, 0, ints(0, 2), M)],
    errors=MISFITS,
)
row(
    "scatter_add",
    call(M, 1, PICKS, floats(2, 2)),
    edges=[*TYPED, call(SCALAR, 0, index(0, 0), floats(2))],
    errors=MISFITS,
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
