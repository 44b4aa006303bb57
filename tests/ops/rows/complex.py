"""The rows for `ops/complex`. `test_complex_ops.py` runs all the other rows on complex numbers."""

from op_table import SPECIAL, call, complexes, floats, ints, positive, row

X, Z = floats(2, 3), complexes(2, 3)

WRONG = [call(X, floats(2)), call(ints(3), ints(3)), call(Z, Z)]
row("complex polar", call(positive(2, 3), floats(3)), errors=WRONG)  # PyTorch's gradient is wrong for a negative size
row("view_as_real view_as_real_copy imag", call(Z), errors=[call(X)])
row("real conj_physical resolve_conj resolve_neg is_conj is_neg isreal cfloat", call(Z), call(X))
row("angle", call(Z), call(X), edges=[call(SPECIAL), call(ints(3)), call(Z * 0)])
row(
    "view_as_complex",
    call(floats(3, 2)),
    errors=[call(X), call(ints(3, 2))],
    function=lambda lib, x: lib.view_as_complex(x.contiguous()),
)
row(  # PyTorch has no gradient for it, and gradpy no complex32
    "view_as_complex_copy",
    call(floats(3, 2)),
    function=lambda lib, x: lib.view_as_complex_copy(x.detach().float().contiguous()),
)
# PyTorch's results are views until they are resolved.
row("conj", call(Z), call(X), function=lambda lib, x: x.conj().resolve_conj())
row("adjoint", call(Z), call(X), errors=[call(Z[0])], function=lambda lib, x: x.adjoint().resolve_conj())
