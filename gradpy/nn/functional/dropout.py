"""Dropout, of single elements or of whole channels."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core.errors import warn
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import require_float
from gradpy.ops.generator import draw
from gradpy.primitives.bind import backend_of
from gradpy.primitives.pointwise import apply_, apply_to

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]


_DROPOUT = Formula("dropout", lambda a, noise, p, scale: a * s.where(noise < p, 0, scale), 4)

_FLOOR = -1.7580993408473766  # the value that `selu` approaches
_ALPHA_DROPOUT = Formula(
    "alpha_dropout", lambda a, noise, p, scale: scale * (s.where(noise < p, _FLOOR, a) - p * _FLOOR), 4
)


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")


def _drop(formula: Formula, input: Tensor, dims: int, p: float, training: bool, inplace: bool) -> Tensor:
    """Each place in the first `dims` dimensions is kept or dropped as a whole."""
    check_probability(p)
    if not training or p == 0:
        return input
    require_float(formula.name, input)
    if input.ndim < dims:
        raise RuntimeError(f"dropout of channels needs at least {dims} dimensions, got shape {list(input.shape)}")
    noise = draw("uniform", backend_of(input), input.dtype, (*input.shape[:dims], *[1] * (input.ndim - dims)), None)
    shrinkage = 1 - p if formula is _DROPOUT else ((1 - p) * (1 + p * _FLOOR**2)) ** 0.5
    operands = input, noise, p, 1 / shrinkage if p < 1 else 0.0
    return apply_(formula, *operands) if inplace else apply_to(input.dtype, formula, *operands)


@overridable
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p`, and scale the others by `1 / (1 - p)`."""
    return _drop(_DROPOUT, input, input.ndim, p, training, inplace)


@overridable
def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of a ([batch,] channels, length) input."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: expected 2D or 3D input, got shape {list(input.shape)}")
    return _drop(_DROPOUT, input, input.ndim - 1, p, training, inplace)


@overridable
def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of a (batch, channels, height, width) input."""
    if input.ndim != 4:
        warn(f"dropout2d: expected 4D input, so taking {input.ndim}D as (batch, channels, ...)")
    return _drop(_DROPOUT, input, 2, p, training, inplace)


@overridable
def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of a ([batch,] channels, depth, height, width) input."""
    if input.ndim not in (4, 5):
        warn(f"dropout3d: expected 4D or 5D input, so taking {input.ndim}D as (channels, ...)")
    return _drop(_DROPOUT, input, 2 if input.ndim == 5 else 1, p, training, inplace)


@overridable
def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """`dropout` for `selu`: it keeps a mean of 0 and a variance of 1."""
    return _drop(_ALPHA_DROPOUT, input, input.ndim, p, training, inplace)


@overridable
def feature_alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """`alpha_dropout` of whole channels of a (batch, channels, ...) input."""
    return _drop(_ALPHA_DROPOUT, input, 2, p, training, inplace)
