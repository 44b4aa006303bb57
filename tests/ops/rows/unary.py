"""The rows for `ops/unary`."""

from op_table import SPECIAL, bools, call, constant, each_dtype, exactly, floats, ints, positive, row
from row_makers import X, unary, unary_on

unary("abs neg sign square floor ceil trunc exp expm1 sin cos tanh erf sigmoid relu")
P = positive(2, 3, seed=2)
unary("sqrt rsqrt reciprocal log log1p", P)
# PyTorch lets a gradient through the in-place logical ops, as if they had not run, so these track none.
row("logical_not", call(bools(2, 3)), edges=[call(constant(SPECIAL)), *each_dtype()[1:]])
unary("bitwise_not", ints(2, 3))
row("round", call(X), call(X, decimals=1), call(X * 100, decimals=-1), edges=[call(SPECIAL), *each_dtype()])
row("nan_to_num", call(SPECIAL), call(SPECIAL, 1.0, 2.0, -3.0), edges=each_dtype())
row("__neg__ __abs__ __pos__", call(X))
row("__invert__", call(bools(2, 3)), call(ints(2, 3)))


unary_on("exp2 tan atan sinh cosh asinh erfc deg2rad rad2deg frac", X)
unary_on("log2 log10", P)
unary_on("acosh", P + 1)

UNIT = floats(2, 3, low=0.1, high=0.9)
unary_on("asin acos atanh erfinv", UNIT)
unary_on("lgamma digamma", X * 2, constant(SPECIAL))
# PyTorch's gradient at NaN and at -0 depends on the layout, so those two are left to the values.
ODDS = [constant(SPECIAL), exactly([0, 1, -1, 2, 1e-6])]
row("logit", call(UNIT), call(UNIT, 0.3), edges=[call(x, eps) for x in ODDS for eps in (None, 1e-3)])

row("absolute negative fix sgn arctan arcsinh", call(X))
row("arcsin arccos arctanh", call(UNIT))
row("arccosh", call(P + 1))
