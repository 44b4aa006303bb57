"""The rows for `ops/metadata`."""

from op_table import call, floats, row

X = floats(2, 3, 4)
SCALAR = floats()
row("size stride", call(X), call(X, -1), errors=[call(X, 3), call(SCALAR, 0)])
ONES = floats(1, 3, 1)
row("dim numel is_contiguous storage_offset element_size __len__", call(X), edges=[call(SCALAR), call(ONES)])
row("is_complex is_floating_point is_signed ndimension nelement", call(floats(2, 3)), call(floats(2) > 0))
