"""The rows for `ops/numerics`."""

import numpy as np
from op_table import SPECIAL, bools, call, constant, exactly, floats, ints, row
from row_makers import X, Y

row("positive", call(X), errors=[call(bools(2))])
row("signbit", call(X), edges=[call(SPECIAL), call(ints(5))])
row("heaviside", call(constant(X.round()), constant(Y)), errors=[call(X, ints(2, 3))])
row("float_power", call(X, 2), function=lambda lib, *args: lib.float_power(*args).float().to(args[0].device))
row("ldexp", call(X, Y), edges=[call(constant([1e-30, 1e30]), exactly([200, -200], np.int32))])
row("frexp", call(X), edges=[call(constant([*SPECIAL, 3e38, 2e-38, 1023.99994]))], errors=[call(ints(2))])
row("nextafter", call(X, Y), errors=[call(ints(2), ints(2))], values=False)  # `test_exact_values` has the bits
SLOWEST = exactly([[4217293152016490, 7540113804746346429, 0], [1746860020068409, 4660046610375530309, -5]], np.int64)
row("gcd", call(ints(9), ints(9, seed=1)), edges=[call(*SLOWEST)], errors=[call(floats(2), floats(2))])
row("lcm", call(ints(9), ints(9, seed=1)), errors=[call(floats(2), floats(2))])
