"""What the rows of several headings share."""

import numpy as np
from op_table import DTYPES, SPECIAL, call, constant, each_dtype, floats, nonzero, row, typed

X = floats(2, 3)
Y = floats(2, 3, seed=1)
LEFT, RIGHT = (each.ravel() for each in np.meshgrid(SPECIAL[:9], SPECIAL[:9]))  # every pair


def unary(names, x=X):
    edges = [call(SPECIAL), call(x[0, 0, ...]), call(floats(0, 3)), *each_dtype()[1:]]
    row(names, call(x), edges=edges, errors=[call([1.0]), call(x, x, x, x, x)])


def binary(names, *more, x=X, y=Y, edges=(), errors=()):
    usual = [call(LEFT, RIGHT), call(floats(0, 3), y[0]), call(x, y[0, 0, ...])]
    usual += [call(typed(each, 2, 3), nonzero(each, 2, 3)) for each in DTYPES[1:]]
    wrong = [call(x, y[:, :2]), call(x, "a"), call(x, None), *errors]
    row(names, call(x, y), call(x, y[0]), *more, edges=[*usual, *edges], errors=wrong)


def over_dims(x):
    return [call(x), call(x, 1), call(x, (0, -1), keepdim=True)]


def along_dim(x):
    return [call(x, 0), call(x, dim=-1)]


def unary_on(names, x, special=SPECIAL):
    """The families share their handling of dtypes and shapes, so few kernels are tried."""
    row(names, call(x), edges=[call(special), call(floats(0, 3))], errors=[call([1.0])])


def binary_on(names, x, y, *edges):
    row(names, call(x, y), edges=[call(constant(LEFT), constant(RIGHT)), *edges], errors=[call(x, y[:, :2])])
