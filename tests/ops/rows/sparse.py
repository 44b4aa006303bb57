"""The rows for `ops/sparse`. The table compares dense results; `tests/test_sparse.py` has the rest."""

from op_table import call, exactly, floats, index, row

M = exactly([[0, 2, 0], [3, 0, 4]], int)

row("to_dense dense_dim sparse_dim", call(floats(2, 3)))
for name in ("to_sparse", "to_sparse_coo", "to_sparse_csr", "to_sparse_csc"):
    row(name, call(M), function=lambda lib, x, name=name: getattr(x, name)().values(), meta=False)
for name in ("sparse_csr_tensor", "sparse_csc_tensor"):
    row(
        name,
        call(index(0, 2, 3), index(0, 2, 1), index(5, 6, 7)),
        function=lambda lib, *parts, name=name: getattr(lib, name)(
            *(x.contiguous() for x in parts), check_invariants=True
        ).to_dense(),
        meta=False,
    )
row(
    "sparse_mask", call(floats(2, 3), M), function=lambda lib, x, m: x.sparse_mask(m.to_sparse()).to_dense(), meta=False
)
