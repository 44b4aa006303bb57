"""Pointwise functions, arithmetic, comparisons and logic."""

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
    inf,
    ints,
    nan,
    nonzero,
    positive,
    row,
    typed,
)

X, Y, P = floats(2, 3), floats(2, 3, seed=1), positive(2, 3, seed=2)
LEFT, RIGHT = (each.ravel() for each in np.meshgrid(SPECIAL[:9], SPECIAL[:9]))  # every pair


def unary(names, x=X):
    edges = [call(SPECIAL), call(x[0, 0, ...]), call(floats(0, 3)), *each_dtype()[1:]]
    row(names, call(x), edges=edges, errors=[call([1.0]), call(x, x, x, x, x)])


def binary(names, *more, x=X, y=Y, edges=(), errors=()):
    usual = [call(LEFT, RIGHT), call(floats(0, 3), y[0]), call(x, y[0, 0, ...])]
    usual += [call(typed(each, 2, 3), nonzero(each, 2, 3)) for each in DTYPES[1:]]
    wrong = [call(x, y[:, :2]), call(x, "a"), call(x, None), *errors]
    row(names, call(x, y), call(x, y[0]), *more, edges=[*usual, *edges], errors=wrong)


unary("abs neg sign square floor ceil trunc exp expm1 sin cos tanh erf sigmoid relu")
unary("sqrt rsqrt reciprocal log log1p", P)
unary("isnan isinf isfinite")
# PyTorch lets a gradient through the in-place logical ops, as if they had not run, so these track none.
row("logical_not", call(bools(2, 3)), edges=[call(constant(SPECIAL)), *each_dtype()[1:]])
row(
    "logical_and logical_or logical_xor",
    call(bools(2, 3), bools(3)),
    edges=[call(constant(LEFT), RIGHT), *(call(ints(2, 3, low=0, high=3), typed(each, 2, 3)) for each in DTYPES)],
    errors=[call(bools(2), bools(3))],
)
unary("bitwise_not", ints(2, 3))
row("round", call(X), call(X, decimals=1), call(X * 100, decimals=-1), edges=[call(SPECIAL), *each_dtype()])
row("nan_to_num", call(SPECIAL), call(SPECIAL, 1.0, 2.0, -3.0), edges=each_dtype())

SCALARS = [call(X, 2), call(ints(2, 3), 2.5), call(ints(2, 3), -3), call(typed(np.uint8, 2, 3), 3)]
binary(
    "add sub",
    call(X, Y, alpha=-1.5),
    call(X[:, :1], Y[0]),
    edges=[*SCALARS, *each_dtype(True), call(ints(3), ints(3), alpha=2), call(exactly([2**40], np.int64), 2**33 + 1)],
    errors=[call(ints(3), ints(3), alpha=0.5), call(X, Y, alpha=True)],
)
binary("mul", edges=[*SCALARS, call(exactly([2**24 + 1], np.int64), 2**20 + 1)])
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
binary("maximum minimum", call(TIES, TIES[::-1]))
binary("eq ne lt le gt ge", call(TIES, 2), edges=[call(ints(2, 3), 0.5), call(typed(np.uint8, 2, 3), -3)])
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
row(
    "where",
    call(bools(2, 3), X, Y),
    call(bools(2, 1), X[0], 0.5),
    edges=[
        call(bools(3), 1, 2.5),
        call(bools(3), 1, 0),
        call(bools(2, 3)),
        call(bools(16), SPECIAL, -inf),
        *(call(bools(2, 3), typed(each, 2, 3), ints(3, dtype=np.int32)) for each in DTYPES),
    ],
    errors=[call(X, X, Y), call(bools(2), X, Y), call(bools(3), 300, typed(np.uint8, 3)), call(bools(2, 3), X)],
)
row(
    "masked_fill",
    call(X, bools(2, 3), -inf),
    call(X, bools(3), floats()),
    edges=[*each_dtype(bools(2, 3), 2.7), call(X[0], bools(2, 3), 1)],
    errors=[call(X, ints(2, 3), 0), call(X, bools(2), 0), call(X, bools(3), Y), call(ints(3), bools(3), inf)],
)

CLOSE = [call(X, X + np.float32(1e-7)), call(X, Y, 0.5, 0.5), call(LEFT, RIGHT), call(SPECIAL, SPECIAL, equal_nan=True)]
NOT_COMPARABLE = [call(X, ints(2, 3)), call(X, Y, -1.0), call(X, floats(2))]
row("isclose", *CLOSE, edges=[call(typed(each, 3), nonzero(each, 3)) for each in DTYPES], errors=NOT_COMPARABLE)
row("allclose", *CLOSE, errors=NOT_COMPARABLE, meta=False)
row("equal", call(X, X), call(X, Y), call(X, X[0]), call(SPECIAL, SPECIAL), call(floats(0), floats(0)), meta=False)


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
row("__neg__ __abs__ __pos__", call(X))
row("__invert__", call(bools(2, 3)), call(ints(2, 3)))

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
