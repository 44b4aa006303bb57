"""Products, norms, order statistics, searching, counting and sampling."""

import numpy as np
from op_table import (
    SPECIAL,
    TIES,
    WITH_NAN,
    bools,
    call,
    constant,
    exactly,
    floats,
    index,
    inf,
    ints,
    nan,
    positive,
    row,
)
from rows_reductions import BAD_DIM, BAD_DIMS, EMPTY, SCALAR, X, along_dim, over_dims

M, V = floats(3, 4), floats(7)
ZEROS = exactly([[2, 0, 3], [0, 0, 5], [1, 2, 3]])
SIZES = [call(SCALAR, 0), call(EMPTY, 0), call(EMPTY, 1)]
INTEGERS = call(ints(2, 3), 1)

row("prod", call(M), call(M, 1, True), edges=[*SIZES, INTEGERS, call(ZEROS), call(ZEROS, 1)], errors=BAD_DIM)
row("cumprod", call(M, 1), edges=[*SIZES, INTEGERS, call(ZEROS, 1)], errors=BAD_DIM)
row("nansum nanmean", call(X, 1), edges=[call(constant(WITH_NAN), 1), call(exactly([1, nan, 2]))], errors=BAD_DIMS)
row("count_nonzero", call(ZEROS), call(ZEROS, 1), edges=[*SIZES, call(SPECIAL)], errors=BAD_DIMS)
row(
    "logsumexp",
    call(X, 1),
    call(X, (0, -1), True),
    edges=[*SIZES, INTEGERS, call(constant([[1000, 1000], [-inf, -inf], [inf, 1], [nan, 1]]), 1)],
    errors=BAD_DIMS,
)
row(
    "diff",
    call(M),
    call(M, 2, 0, append=M[:1]),
    edges=[call(bools(5)), call(M, 9)],
    errors=[call(SCALAR), call(M, -1)],
)
row("var_mean std_mean", *over_dims(X), edges=[call(X, False), call(X, 1, correction=0)], errors=BAD_DIMS)
row("cov", call(M), call(V, correction=0), edges=[call(ints(2, 5))], errors=[call(X), call(bools(3))])
row("corrcoef", call(M), edges=[call(V)], errors=[call(X)])

row("aminmax", call(constant(X)), call(constant(X), dim=1, keepdim=True), errors=[call(EMPTY, dim=0)])
row(
    "topk",
    call(X, 2),
    call(X, 1),
    call(X, 2, 1, False),
    edges=[call(SCALAR, 1), call(X, 0), call(exactly([1, nan, inf, -2]), 3), call(index(3, 9, -1), 2)],
    errors=[call(X, 5), call(X, -1), call(X, 1, 3)],
)
PICKED = [*SIZES, call(TIES, 1), call(WITH_NAN, 1), INTEGERS]
row("cummax cummin", call(M, 1), edges=PICKED, errors=BAD_DIM)
row(
    "median nanmedian",
    call(X),
    *along_dim(X),
    edges=[*PICKED, call(TIES), call(WITH_NAN), call(EMPTY), call(X, 1, True)],
    errors=BAD_DIM,
)
row("kthvalue", call(X, 2), call(X, 1, 0, True), edges=[call(SCALAR, 1)], errors=[call(X, 0), call(X, 5)])
row("mode", call(X), edges=[*SIZES, call(TIES), call(index(2, 5, 5, 2, 7), 0, True)], errors=BAD_DIM)
row(
    "quantile nanquantile",
    call(X, 0.3),
    call(X, exactly([0.1, 0.7]), 1, True),
    edges=[
        *(call(V, 0.4, interpolation=each) for each in ("lower", "higher", "nearest", "midpoint")),
        call(constant([[1, nan, 3], [nan, nan, nan], [4, 5, 6]]), 0.25, 1),
        call(SCALAR, 1),
        call(M, 0, keepdim=True),
    ],
    errors=[call(X, 1.5), call(V, exactly([2])), call(EMPTY, 0.5), call(ints(3), 0.5), call(X, M)],
)

row(
    "norm",
    call(X),
    call(X, 3, 1, True),
    edges=[*(call(ZEROS, p, 1) for p in (0, 1, 2, inf, -inf)), call(M * 0), call(X, "fro", (0, 1))],
    errors=[call(ints(3)), call(X, 2, 3), call(X, "big")],
)
row("dist", call(M, M[0]), edges=[call(M, M[0], 1)], errors=[call(M, V)])
row(
    "cdist",
    call(X, constant(M)),
    edges=[call(M, floats(2, 4), 1), call(floats(26, 4), M + 4)],
    errors=[call(M, V), call(M, M, -1)],
)
row("renorm", call(M, 2, 0, 2.3), errors=[call(V, 2, 0, 1), call(M, 0, 0, 1), call(M, 2, 0, -1)])
row(
    "linalg.vector_norm",
    call(X),
    call(X, 1, (0, 2), True),
    errors=[call(ints(3)), call(EMPTY, inf)],
    function=lambda lib, *args: lib.linalg.vector_norm(*args),
)
row(
    "linalg.matrix_norm",
    call(X),
    edges=[call(X, each, (2, 0)) for each in (1, -1, inf, -inf)],
    errors=[call(V), call(X, 3)],
    function=lambda lib, *args: lib.linalg.matrix_norm(*args),
)
row(
    "linalg.norm",
    call(X),
    edges=[call(M, 1), call(V, 1), call(X, None, 1, True), call(M, "fro")],
    errors=[call(X, 1), call(V, "fro")],
    function=lambda lib, *args: lib.linalg.norm(*args),
)

STEPS = exactly([-1, 0, 0.5, 0.5, 2])
row(
    "searchsorted",
    call(STEPS, SPECIAL),
    call(np.sort(M), floats(3, 2), right=True),
    edges=[call(STEPS, 0.5, side="right", out_int32=True), call(V, M, sorter=V.argsort()), call(floats(0), M)],
    errors=[call(M, V), call(STEPS, V, side="middle")],
)
row("bucketize", call(SPECIAL, STEPS), call(SPECIAL, STEPS, right=True), errors=[call(V, M)])
row(
    "isin",
    call(ints(3, 4), ints(7)),
    edges=[call(constant(SPECIAL), constant(SPECIAL[:6]), invert=True), call(ints(5), 3), call(3, ints(0))],
)

LABELS = ints(1001, low=0, high=7)  # enough to be tallied in several rows
row(
    "bincount",
    call(LABELS),
    call(LABELS, constant(positive(1001)), 9),
    edges=[call(index(), minlength=2), call(index(3, 0).astype(np.uint8))],
    errors=[call(index(1, -1)), call(V), call(ints(2, 2)), call(index(1), V), call(index(1), minlength=-1)],
    meta=False,
)
row(
    "histc",
    call(constant(floats(1001)), 7),
    edges=[call(constant(SPECIAL), 4, -1, 1), call(constant([2, 2]), 3), call(constant(V), 3, 1, 1)],
    errors=[call(constant(V), 0), call(constant(V), 3, 1, 0), call(constant(SPECIAL))],
)
WORDS = ints(9, 5, low=0, high=2)[[0, 1, 1, 2, 3, 4, 0, 5, 6, 7, 8, 8]]
BOTH = {"return_inverse": True, "return_counts": True}
row(
    "unique unique_consecutive",
    call(WORDS),
    call(ints(3, 4), **BOTH),
    edges=[
        call(WORDS, dim=0, **BOTH),
        call(WORDS.T, dim=-1, return_counts=True),
        call(constant(TIES), return_inverse=True),
        *(call(each, **BOTH) for each in (ints(), ints(0, 2), bools(5))),
    ],
    errors=[call(WORDS, dim=2)],
    meta=False,
)

CHANCES = floats(2, 3, low=0.1, high=0.9)
row("bernoulli", call(CHANCES), errors=[call(CHANCES + 1), call(ints(3))], values=False)
row(
    "normal",
    call(M, 2.0),
    call(CHANCES[0], CHANCES),
    call(0, 1, (2, 3)),
    errors=[call(M, -1.0), call(CHANCES, -CHANCES), call(M, CHANCES)],
    values=False,
)
row(
    "multinomial",
    call(CHANCES, 2),
    call(CHANCES[0], 5, True),
    errors=[
        *(call(constant(bad), *how) for bad in ([0, 0], [1, -1], [1, nan], [1, inf]) for how in [(1,), (3, True)]),
        call(CHANCES, 4),
        call(CHANCES, 0),
        call(X, 1),
    ],
    values=False,
)
row("exponential_ geometric_", call(constant(M), 0.5), errors=[call(constant(M), -1.0)], values=False)
row("log_normal_ cauchy_", call(constant(M), 0, 0.5), errors=[call(constant(M), 0, 0)], values=False)
row("random_", call(ints(3), 5), call(constant(M), -2, 2), errors=[call(ints(3), 2, 2)], values=False)
row("randint_like", call(ints(3), 5), call(constant(M), -2, 2), errors=[call(ints(3), 2, 2)], values=False)
