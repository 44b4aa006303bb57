"""New tensors: from data, constant, counted and random."""

import numpy as np
from op_table import DTYPES, call, constant, each_dtype, floats, inf, ints, nan, row

M = floats(2, 3)
SIZES = [call(2, 3), call((2, 0)), call(()), call(size=[3], requires_grad=True)]
BAD_SIZES = [call(-1), call(2.0), call(), call(2, dtype="float32"), call(2, dtype=np.int64, requires_grad=True)]

row("zeros ones", *SIZES, edges=[call(3, dtype=each) for each in DTYPES], errors=BAD_SIZES)
row("empty rand randn", *SIZES, edges=[call(3, dtype=each) for each in DTYPES], errors=BAD_SIZES, values=False)
row(
    "full",
    *(call((2, 3), value) for value in (2.5, 2**40, True, -inf)),
    edges=[call((3,), value, dtype=each) for each in DTYPES for value in (2.7, -1, 300, nan, 1e39)],
    errors=[call((-1,), 0), call((2,), "a"), call(2, 1.0)],
)
row("zeros_like ones_like", call(M), call(M, dtype=np.int32), edges=each_dtype(), errors=[call([1])])
row("empty_like rand_like randn_like", call(M), edges=each_dtype(), values=False)
row("full_like", call(M, 2), edges=each_dtype(2.7))
row("new_zeros new_ones", call(M, 3, 1), call(M, (), dtype=np.bool_), edges=each_dtype((2,)), errors=[call(M, -1)])
row("new_empty", call(M, 3, 1), edges=each_dtype((2,)), values=False)
row("new_full", call(M, (3,), 2), edges=each_dtype((2,), 2.7))
row("fill_", call(constant(M), 2), call(constant(M), floats()), edges=each_dtype(2.7), errors=[call(ints(3), ints(3))])
row("zero_", call(constant(M)), edges=each_dtype())
row(
    "arange",
    call(5),
    call(2, 11, 3),
    call(1, -1, -0.25),
    edges=[
        call(0),
        call(5.0),
        call(0, 1, 0.1),
        call(2**40, 2**40 + 3),
        call(end=3),
        call(0.5, 4, dtype=np.int64),
        *(call(4, dtype=each) for each in DTYPES),
    ],
    errors=[call(0, 5, 0), call(5, 0), call(inf), call("a"), call()],
)
row(
    "linspace",
    call(-1, 2, 7),
    edges=[call(3, 5, 1), call(3, 5, 0), call(0, 10, 4, dtype=np.int64)],
    errors=[call(0, 1, -1), call(0, 1, 2.0)],
)
row("logspace", call(-1, 2, 7), call(0, 3, 4, base=2), edges=[call(3, 5, 1)], errors=[call(0, 1, -1)])
row("new", call(M, [1, 2]), edges=each_dtype([1, 0]))
row("type", call(M, np.int64), call(ints(3), "torch.FloatTensor"), errors=[call(M, "float")])
row("eye", call(3), call(2, 4), edges=[call(0), *(call(3, dtype=each) for each in DTYPES)], errors=[call(-1)])

DATA = [1, 2.5, True, [], [[], []], [1, 2.5], [True, 2], [[1, 2], (3, 4)], range(3), [2**40], [np.float32(1), 2]]
row(
    "tensor as_tensor",
    *map(call, DATA),
    call(M),
    edges=[
        *(call([0, 1.7, 3], dtype=each) for each in DTYPES),
        call([floats(), floats()]),
        call([300], dtype=np.uint8),
    ],
    errors=[call([[1, 2], [3]]), call("a"), call(["a"]), call(None), call([2**70]), call([M, M]), call({1: 2})],
)
row("new_tensor", call(M, [1, 2]), edges=each_dtype([1, 0]))

row(
    "randint",
    call(5, (2, 3)),
    call(-2, 5, (), dtype=np.float32),
    call(high=5, size=(2,)),
    errors=[call(3, 3, (2,)), call(5, 3), call(0, 300, (2,), dtype=np.uint8)],
    values=False,
)
row("randperm", call(5), call(0), call(3, dtype=np.int32), errors=[call(-1), call(300, dtype=np.uint8)], values=False)
row("uniform_", call(constant(M), -1, 2), errors=[call(constant(M), 2, 1), call(ints(3))], values=False)
row("normal_", call(constant(M), 1, 2), errors=[call(constant(M), 0, -1), call(ints(3))], values=False)
row("bernoulli_", call(constant(M), 0.3), edges=each_dtype(), errors=[call(constant(M), 1.5)], values=False)
