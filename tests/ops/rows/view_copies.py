"""The rows for `ops/view_copies`."""

from op_table import call, constant, floats, row

X = floats(2, 3, 4)
row("alias_copy squeeze_copy unbind_copy", call(X))
row("detach_copy", call(constant(X)))
row("t_copy", call(X[0]), errors=[call(X)])
row("diagonal_copy unsqueeze_copy split_copy", call(X, 1))
row("select_copy transpose_copy", call(X, 1, 2), errors=[call(X, 1, 3)])
row("narrow_copy unfold_copy", call(X, 1, 1, 2))
row("slice_copy", call(X, -1, 1, None, 2), errors=[call(X, 0, 0, 1, 0), call(X, 3)])
row("expand_copy view_copy", call(X, (1, 2, 3, 4)))
row("permute_copy", call(X, (2, 0, 1)))
row("split_with_sizes_copy", call(X, (1, 2), 1))
row("as_strided_copy", call(X, (3, 2), (2, 3), 1), function=lambda lib, x, *a: lib.as_strided_copy(x.contiguous(), *a))


def scattering(name, sample, *errors):
    """For an input with gaps, PyTorch's result has them too."""
    row(name, sample, errors=errors, function=lambda lib, x, *args: getattr(lib, name)(x.contiguous(), *args))


scattering("select_scatter", call(X, floats(2, 4), 1, -1), call(X, floats(4), 1, 0), call(X, floats(2, 4), 1, 3))
scattering("slice_scatter", call(X, floats(2, 3, 2), 2, 1, 9, 2), call(X, floats(2, 3, 1), 2), call(X, X, 0, 0, 2, 0))
scattering("diagonal_scatter", call(X, floats(2, 3), 1, 1, 2), call(X, floats(3), 1, 1, 2))
# PyTorch gives the input's gradient to the elements that are replaced, instead of to the others.
scattering("as_strided_scatter", call(constant(X), floats(3, 2), (3, 2), (2, 7), 1), call(X, floats(2), (3, 2), (2, 7)))
