"""The rows for `ops/legacy`."""

import numpy as np
from op_table import call, each_dtype, floats, ints, row

M = floats(2, 3)
row("new", call(M, [1, 2]), edges=each_dtype([1, 0]))
row("type", call(M, np.int64), call(ints(3), "torch.FloatTensor"), errors=[call(M, "float")])
