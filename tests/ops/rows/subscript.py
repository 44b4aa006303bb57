"""The rows for `ops/subscript`."""

import numpy as np
import torch
from op_table import bools, call, each_dtype, exactly, floats, index, ints, row, typed

CUBE = floats(3, 4, 5)
SCALAR = floats()
EMPTY = floats(0, 3)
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


row(
    "__getitem__",
    *(call(CUBE, key) for key in [*BASIC[:5], *PICKED[:5], *REPEATED]),
    edges=[
        *(call(CUBE, key) for key in KEYS),
        *(call(SCALAR, key) for key in (None, ..., (), True, 0, at[:])),
        *(call(EMPTY, key) for key in (at[:, 1], at[:, index(1)], index(), index(0), bools(0))),
        *each_dtype(index(1, 1, 0)),
        call(CUBE, exactly([1, 0, 1], np.uint8)),
    ],
    errors=[call(CUBE, key) for key in WRONG],
)


def selected(key):
    """The shape that a subscript picks from CUBE."""

    def convert(item):
        return torch.tensor(item) if isinstance(item, np.ndarray) else item

    return torch.empty(CUBE.shape)[tuple(map(convert, key)) if isinstance(key, tuple) else convert(key)].shape


def assign(lib, x, key, value):
    x = x.clone()
    x[key] = value
    return x


row(
    "__setitem__",
    *(call(CUBE, key, floats(*selected(key))) for key in [BASIC[2], *PICKED[:2]]),
    call(CUBE, bools(3, 4), 7),
    edges=[
        *(call(CUBE, key, value) for key in KEYS for value in (floats(*selected(key)), -2.5)),
        *(
            call(CUBE, key, value)
            for key in (1, index(2, 0), bools(3, 4))
            for value in (floats(5), SCALAR, floats(1, 1))
        ),
        *(call(CUBE, key, value) for key in (1, index(2, 0), bools(3, 4)) for value in (ints(5), ints(), True)),
        *(each for key in (at[:, 1], index(1), bools(2, 3)) for each in each_dtype(key, 3.7)),
        call(CUBE, 0, floats(1, 1, 4, 5)),
        call(SCALAR, ..., 1),
    ],
    errors=[
        *(call(CUBE, key, 0) for key in WRONG),
        *(call(CUBE, key, value) for key in (0, index(0), bools(3, 4)) for value in (floats(2), "a", [1.0])),
        call(typed(np.uint8, 3), 0, 300),
    ],
    function=assign,
)


def add_to(lib, x, key, value):
    x = x.clone()
    x[key] += value
    return x


row("augmented_assignment", call(CUBE, at[1:, 2], floats(5)), call(CUBE, index(2, 0), SCALAR), function=add_to)
M = floats(3, 4)
V = floats(4)
ZERO = exactly(0, np.int64)
row(
    "index_put",
    call(M, (index(2, 0), index(-1, 1)), floats(2)),
    call(M, [index(1, 1, 0)], V, accumulate=True),
    edges=[
        call(M, (ZERO,), V),
        call(M, (ZERO, index(1, 1)), SCALAR, True),
        call(M, (bools(3, 4),), SCALAR),
        call(M, (bools(3, 4),), SCALAR, True),
        call(M, (exactly([1, 0, 1], np.bool_), index(3)), floats(2)),
        call(M, (index(),), V),
    ],
    errors=[
        call(M, (index(3),), V),
        call(M, (index(0),), floats(3)),
        call(M, (index(0),), ints(4)),
        call(M, (ZERO, ZERO, ZERO), SCALAR),
        call(M, (floats(1),), V),
        call(M, (index(0),), 1.0),
        call(M, index(0), V),
    ],
)
