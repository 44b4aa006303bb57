"""The tasks of a backend's `factor`. Every array of a call has one leading dimension, the batch.

| name | args | outs |
|---|---|---|
| `lu` | matrices | both triangles in one; the row, from 1, that each step swapped in; the first zero pivot, from 1 |
| `order` | such swaps | for each row of the factors, the row that it came from |
| `cholesky` | matrices | the lower triangle; the size of the first minor that is not positive definite |
| `substitute` | triangles, right-hand sides | solutions |
| `geqrf` | matrices | R, with the reflectors that make Q below it; the reflectors' weights |

Only cpu has `qr`, `eigh`, `svd` and `eig`, whose outs are NumPy's results, or else only the values. A GPU takes
`eigh` and `svd` in steps:

| name | args | outs |
|---|---|---|
| `tridiagonalise`, `bidiagonalise` | square matrices | the band, row by row; a reflector for each element; weights |
| `eigh_of_band`, `svd_of_band` | such bands | unordered values; if wanted, the right vectors as columns |

Matrices among the outs are column-major, as LAPACK's are. A position that reports a failure is 0 if there is none.
"""

from typing import NamedTuple

from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape


class Factoring(NamedTuple):
    name: str
    pivot: bool = True  # whether `lu` swaps rows
    upper: bool = False  # which triangle `substitute` reads,
    unit: bool = False  # and whether it takes the diagonal to be ones


def transposed(layout: Layout) -> Layout:
    return layout.permute([*range(len(layout.shape) - 2), -1, -2])


def column_major(dtype: dtypes.dtype, shape: Shape) -> Layout:
    return transposed(contiguous(dtype, (*shape[:-2], shape[-1], shape[-2])))
