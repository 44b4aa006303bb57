"""Small tensor helpers that the distributions share."""

from __future__ import annotations

import functools
import math
import numbers
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.core.devices import DeviceLike
from gradpy.engine.grad_mode import enable_grad
from gradpy.ops.creation import full
from gradpy.ops.diagonals import tril_indices
from gradpy.ops.random import rand, randn

__all__ = [
    "broadcast_all", "clamp_probs", "lazy_property", "logits_to_probs", "probs_to_logits", "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]  # fmt: skip

euler_constant = 0.5772156649015329


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """Return tensors of one shape. Numbers take the dtype and device of the first tensor."""
    for each in values:
        if not isinstance(each, (Tensor, numbers.Real)):
            raise ValueError(f"a distribution's parameter must be a Tensor or a number, got {type(each).__name__}")
    tensors = [each for each in values if isinstance(each, Tensor)]
    dtype, device = (tensors[0].dtype, tensors[0].device) if tensors else (dtypes.default(), None)
    shape = shapes.broadcast("broadcast_all", (), *(each.shape for each in tensors))
    filled = [each if isinstance(each, Tensor) else full((), each, dtype=dtype, device=device) for each in values]
    return tuple(each if each.shape == shape else each.expand(shape) for each in filled)


def one_of(**choices: Any) -> tuple[str, Any]:
    """The name and value of the one choice that was given."""
    given = [(name, value) for name, value in choices.items() if value is not None]
    if len(given) != 1:
        raise ValueError(f"exactly one of {' and '.join(choices)} must be specified")
    return given[0]


def clamp_probs(probs: Tensor) -> Tensor:
    """Move probabilities just inside 0 and 1, so that their logarithms are finite."""
    eps = dtypes.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def inside_unit(values: Tensor) -> Tensor:
    """Like `clamp_probs`, but it keeps the small values that a float can tell from 0."""
    return values.clamp(least_positive(values.dtype), 1 - dtypes.finfo(values.dtype).eps)


def least_positive(dtype: dtypes.dtype) -> float:
    """The smallest value that no kernel takes for 0. Those of float16 are all normal numbers in float32."""
    limits = dtypes.finfo(dtype)
    return max(limits.tiny * limits.eps, dtypes.finfo(dtypes.accumulator(dtype)).tiny)


def precise(values: Tensor) -> Tensor:
    """16-bit floats as float32, for formulas whose large terms cancel."""
    return values.to(dtypes.accumulator(values.dtype))


def rounded_like(result: Tensor, *operands: Tensor) -> Tensor:
    """A result of `precise` operands, in the dtype that the operands themselves would have given."""
    shaped, single = ([each.dtype for each in operands if bool(each.ndim) is kind] for kind in (True, False))
    dtype = dtypes.promote_tiers(shaped, single)
    return result.to(dtype) if dtype._narrow_float else result


def open_uniform(like: Tensor, shape: shapes.Shape) -> Tensor:
    """Uniform numbers that are neither 0 nor 1, with at least 32 bits."""
    dtype = dtypes.accumulator(like.dtype) if like.is_floating_point() else dtypes.default()
    margin = dtypes.finfo(dtype).eps / 2
    return rand(shape, dtype=dtype, device=like.device).clamp(margin, 1 - margin)


def log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def _standard_normal(shape: shapes.Shape, dtype: dtypes.dtype, device: DeviceLike) -> Tensor:
    """Subclasses of `Normal` written for PyTorch import this."""
    return randn(shape, dtype=dtype, device=device)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Return the logarithms of probabilities, or with `is_binary` of their odds."""
    return probs.logit(dtypes.finfo(probs.dtype).eps) if is_binary else clamp_probs(probs).log()


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """The reverse of `probs_to_logits`."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


class lazy_property(functools.cached_property[Tensor]):
    """Computed at its first use and kept. It tracks gradients even if that use is under `no_grad`."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with enable_grad():
            return super().__get__(instance, owner)


def sum_last(terms: Tensor, count: int) -> Tensor:
    """Sum over the last `count` dimensions, which may be none."""
    return terms.sum(tuple(range(-count, 0))) if count else terms


_sum_rightmost = sum_last  # PyTorch's name, which other libraries import


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """Return the elements of square matrices on and below the diagonal `diag`, row by row."""
    return mat.flatten(-2).index_select(-1, _triangle(mat, mat.shape[-1], diag))


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """The reverse of `tril_matrix_to_vec`, with zeros above."""
    side = triangle_side(vec.shape[-1], diag)
    flat = vec.new_zeros(*vec.shape[:-1], side * side).index_copy(-1, _triangle(vec, side, diag), vec)
    return flat.unflatten(-1, (side, side))


def triangle_side(count: int, diag: int) -> int:
    """The size of the square matrix that has `count` elements on and below the diagonal `diag`."""
    longer = count + max(diag, 0) * (diag + 1)  # with the two corners that the matrix cuts off
    rows = (math.isqrt(8 * longer + 1) - 1) // 2
    if math.comb(rows + 1, 2) != longer:
        raise ValueError(f"{count} elements do not fill the lower triangle of a square matrix, with diag={diag}")
    return rows - diag


def _triangle(like: Tensor, side: int, diag: int) -> Tensor:
    if not -side <= diag < side:
        raise ValueError(f"diag={diag} is outside a matrix of size {side}")
    rows, columns = tril_indices(side, side, diag, device=like.device)
    return rows * side + columns
