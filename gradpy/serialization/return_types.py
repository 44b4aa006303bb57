"""The named results of ops, under the names that they have in `torch.return_types`."""

from __future__ import annotations

from typing import Any

from gradpy.core.plain_values import of_items
from gradpy.ops import histograms, numerics, reduction
from gradpy.ops.linalg import results

# One class may stand for several of PyTorch's. It is saved as the first.
_NAMES: dict[type, str] = {
    reduction.ValuesAndIndices: "topk max min sort median nanmedian mode kthvalue cummax cummin",
    reduction.MinAndMax: "aminmax",
    numerics.MantissaAndExponent: "frexp",
    histograms.Histogram: "histogram",
    histograms.HistogramDD: "histogramdd",
    results.Checked: "linalg_solve_ex",
    results.CheckedInverse: "linalg_inv_ex",
    results.CheckedCholesky: "linalg_cholesky_ex",
    results.PackedLU: "linalg_lu_factor",
    results.CheckedLU: "linalg_lu_factor_ex",
    results.PackedLDL: "linalg_ldl_factor",
    results.CheckedLDL: "linalg_ldl_factor_ex",
    results.PLU: "linalg_lu lu_unpack",
    results.SignAndLog: "linalg_slogdet slogdet",
    results.QR: "linalg_qr qr",
    results.PackedQR: "geqrf",
    results.Eigenpairs: "linalg_eigh linalg_eig",
    results.SVD: "linalg_svd",
    results.OlderSVD: "svd",
    results.Fit: "linalg_lstsq",
    results.TriangularSolution: "triangular_solve",
}
SAVED_AS = {kind: names.split()[0] for kind, names in _NAMES.items()}
_CLASSES = {name: kind for kind, names in _NAMES.items() for name in names.split()}


def rebuilt(name: str, values: tuple[Any, ...], *_: Any) -> tuple[Any, ...]:
    """PyTorch's pickle has no names for the fields. A result of `out=` has a class of its own there."""
    values, kind = of_items(tuple)(values), _CLASSES.get(name.removesuffix("_out"))
    return kind(*values) if kind else values
