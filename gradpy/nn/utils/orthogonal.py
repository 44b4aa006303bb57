"""Maps from free matrices to those with orthonormal columns, for `parametrizations.orthogonal`."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.dtypes import accumulator, finfo
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.functional import pad
from gradpy.nn.modules.module import Module
from gradpy.ops.creation import eye
from gradpy.ops.joining import cat
from gradpy.ops.linalg.factors import householder_product, qr
from gradpy.ops.linalg.products import matrix_exp
from gradpy.ops.linalg.solving import solve_ex


def _skew(x: Tensor) -> Tensor:
    """The skew-symmetric matrix whose first columns have the lower triangle of `x`."""
    lower = pad(x.tril(), (0, x.shape[-2] - x.shape[-1]))
    return lower - lower.mH


def _by_exponential(x: Tensor) -> Tensor:
    return matrix_exp(_skew(x))[..., : x.shape[-1]]


def _by_cayley(x: Tensor) -> Tensor:
    half, identity = _skew(x) / 2, _identity(x, x.shape[-2], x.shape[-2])
    return solve_ex(identity - half, (identity + half)[..., : x.shape[-1]]).result  # which is never singular


def _by_reflections(x: Tensor) -> Tensor:
    """The diagonal of `x` is not trained: it holds the columns' signs."""
    vectors = x.tril(-1)
    product = householder_product(vectors, 2 / (1 + vectors.square().sum(-2)))
    return product * x.detach().diagonal(0, -2, -1).sign().unsqueeze(-2)


MAPS = {"matrix_exp": _by_exponential, "cayley": _by_cayley, "householder": _by_reflections}


class _Orthogonal(Module):
    """With `use_trivialization`, the map's result is relative to `base`, which makes any value assignable."""

    def __init__(self, weight: Tensor, orthogonal_map: str, *, use_trivialization: bool = True) -> None:
        super().__init__()
        if weight.is_complex() and orthogonal_map == "householder":
            raise ValueError("the householder map does not support complex tensors")
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def forward(self, x: Tensor) -> Tensor:
        result = MAPS[self.orthogonal_map](self._tall(x.to(accumulator(x.dtype)))).to(x.dtype)
        return self._tall(self.base @ result if hasattr(self, "base") else result)

    @no_grad()
    def right_inverse(self, value: Tensor) -> Tensor:
        """A `value` that is not orthogonal stands for the `Q` of its QR decomposition."""
        if value.shape != self.shape:
            raise ValueError(f"expected a matrix of shape {list(self.shape)}, got {list(value.shape)}")
        tall = self._tall(value.to(accumulator(value.dtype)))
        if hasattr(self, "base"):
            self.base = _completed(tall).to(value.dtype)
            return -_identity(value, *value.shape[-2:]).expand_as(value)
        if self.orthogonal_map != "householder":
            raise NotImplementedError(f"assigning through the {self.orthogonal_map} map needs use_trivialization=True")
        vectors, scales = tall.geqrf()
        signs = _signs(vectors)
        signs = signs.where(scales != 0, -signs)  # `_by_reflections` flips a column that needed no reflection
        vectors.diagonal(0, -2, -1).copy_(signs)
        return self._tall(vectors).to(value.dtype)

    def _tall(self, x: Tensor) -> Tensor:
        """Transposed if the weight is wide, which also undoes itself."""
        return x.mT if self.shape[-2] < self.shape[-1] else x


def _completed(tall: Tensor) -> Tensor:
    """A square orthogonal matrix that starts with the columns of `tall`, made orthonormal."""
    *batch, rows, columns = tall.shape
    if rows == columns and (tall.mH @ tall).allclose(
        _identity(tall, rows, rows), atol=10 * rows * finfo(tall.dtype).eps
    ):
        return tall.clone()
    q, r = qr(cat([tall, tall.new_empty(*batch, rows, rows - columns).normal_()], -1))
    return q * _signs(r).unsqueeze(-2)


def _signs(r: Tensor) -> Tensor:
    signs = r.diagonal(0, -2, -1).sgn()
    return signs.masked_fill(signs == 0, 1)


def _identity(like: Tensor, rows: int, columns: int) -> Tensor:
    return eye(rows, columns, dtype=like.dtype, device=like.device)
