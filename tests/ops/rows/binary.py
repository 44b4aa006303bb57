"""The rows for `ops/binary`."""

import operator

import numpy as np
from op_table import (
    DTYPES,
    SPECIAL,
    TIES,
    bools,
    call,
    constant,
    each_dtype,
    exactly,
    floats,
    ints,
    nan,
    nonzero,
    positive,
    row,
    typed,
)
from row_makers import LEFT, RIGHT, X, Y, binary, binary_on

row(
    "logical_and logical_or logical_xor",
    call(bools(2, 3), bools(3)),
    edges=[call(constant(LEFT), RIGHT), *(call(ints(2, 3, low=0, high=3), typed(each, 2, 3)) for each in DTYPES)],
    errors=[call(bools(2), bools(3))],
)

SCALARS = [call(X, 2), call(ints(2, 3), 2.5), call(ints(2, 3), -3), call(typed(np.uint8, 2, 3), 3)]
binary(
    "add sub",
    call(X, Y, alpha=-1.5),
    call(X[:, :1], Y[0]),
    edges=[*SCALARS, *each_dtype(True), call(ints(3), ints(3), alpha=2), call(exactly([2**40], np.int64), 2**33 + 1)],
    errors=[call(ints(3), ints(3), alpha=0.5), call(X, Y, alpha=True)],
)
binary("mul", edges=[*SCALARS, call(exactly([2**24 + 1], np.int64), 2**20 + 1)])
P = positive(2, 3, seed=2)
binary(
    "div",
    call(X, P, rounding_mode="floor"),
    call(X, P, rounding_mode="trunc"),
    y=P,
    edges=[*SCALARS, call(ints(3), 0), *(call(ints(2, 3), -2, rounding_mode=mode) for mode in ("floor", "trunc"))],
    errors=[call(X, Y, rounding_mode="up"), call(ints(3), 0, rounding_mode="trunc")],
)
binary("floor_divide remainder fmod", call(X, -P), y=P, edges=SCALARS, errors=[call(ints(3), 0)])
binary(
    "pow",
    x=P,
    edges=[
        *(call(SPECIAL, exponent) for exponent in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.7)),
        *each_dtype(2),
        call(bools(3), True),
        call(ints(2, 3), 0.5),
    ],
    errors=[call(ints(3), -1), call(typed(np.uint8, 3), 256)],
)
binary("bitwise_and bitwise_or bitwise_xor", call(ints(2, 3), 6), x=ints(2, 3), y=ints(2, 3, seed=1))

TERNARY = [call(X, Y, P), call(X, Y[0], P[:, :1], value=-0.5)]
SAME_DTYPE = [call(typed(each, 3), typed(each, 3, seed=2), nonzero(each, 3)) for each in DTYPES[1:]]
row("addcmul addcdiv", *TERNARY, edges=[*SAME_DTYPE, call(X, ints(2, 3), P)], errors=[call(X, Y, floats(2))])
row(
    "lerp",
    call(X, Y, floats(2, 3, seed=3)),
    call(X, Y[0], 0.3),
    edges=[call(X, Y, 1), *SAME_DTYPE],
    errors=[call(X, floats(2), 0.5), call(X, ints(2, 3), 0.5)],
)
row(
    "clamp",
    call(X, -1, 0.5),
    call(TIES, min=2),
    call(TIES, max=2),
    call(X, -P, Y[0]),
    edges=[call(SPECIAL, -1, 1), call(X, 1, -1), call(X, nan), call(TIES, TIES[::-1], TIES), *each_dtype(1, 5)],
    errors=[call(X), call(X, floats(2)), call(typed(np.uint8, 3), 0, 300)],
)
row("clamp_min clamp_max", call(TIES, 2), call(X, Y[0]), edges=[call(SPECIAL, 1)], errors=[call(X, floats(2))])


def python_operator(name, x=P, y=Y, number=2):
    """An operator between tensors, with a number on either side, and as an augmented assignment."""
    plain, augmented = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__", None)

    def function(lib, a, b):
        written = [augmented(a.clone(), b)] if augmented and isinstance(a, lib.Tensor) else []
        return [plain(a, b), *written]

    row(f"__{name}__", call(x, y), call(x, number), call(number, x), function=function)


for name in ("add", "sub", "mul", "truediv", "mod", "pow", "eq", "ne", "lt", "le", "gt", "ge"):
    python_operator(name)
python_operator("floordiv", constant(P), constant(Y))
for name in ("and", "or", "xor"):
    python_operator(name, bools(2, 3), bools(2, 3, seed=1), True)

# Every pair of dtypes, as tensors, 0-dim tensors and Python numbers. One op suffices: they share the rule.
row(
    "promotion",
    call(X, ints(2, 3)),
    edges=[
        *(call(typed(a, 2, 3), nonzero(b, *shape)) for a in DTYPES for b in DTYPES for shape in [(2, 3), ()]),
        *(call(typed(a, *shape), number) for a in DTYPES for number in (True, 300, 2.5) for shape in [(2, 3), ()]),
    ],
    function=lambda lib, a, b: a * b,
)

ZEROS = exactly([[0, 0, 1], [0, -1, 0]])
binary_on("atan2", X, Y, call(ZEROS, ZEROS[::-1]), call(ints(2, 3), ints(2, 3, seed=1)))
binary_on("hypot logaddexp logaddexp2", X, Y, call(TIES, TIES[::-1]), call(X * 100, Y * 100), call(ints(3), ints(3)))
binary_on("xlogy", X, P, call(ZEROS, ZEROS[::-1]), call(X, 2))
binary_on("copysign", X, Y, call(ZEROS, -0.0))
row("rsub", call(X, Y, alpha=2), call(X, 1))

COUNTS = exactly([0, 1, 7, 8, 31, 32, 33, 63, 64, 100, -1], np.int64)
row(
    "bitwise_left_shift bitwise_right_shift",
    call(ints(2, 3), ints(2, 3, low=0)),
    edges=[call(typed(each, 4, 1), COUNTS.astype(each)) for each in (np.int64, np.int32, np.uint8)],
    errors=[call(X, 1)],
)
for name in "lshift", "rshift":
    python_operator(name, ints(2, 3, low=0), ints(2, 3, low=0, seed=1))
row("multiply divide true_divide subtract arctan2", call(X, Y))
row("clip", call(X, -1, 0.5))
