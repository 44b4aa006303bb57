"""The rows for `ops/gradients`."""

from op_table import call, floats, row

X = floats(2, 3, 4)
row("detach", call(X))
