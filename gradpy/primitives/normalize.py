"""Normalize: a mean and a variance over some dimensions, then a scale and a shift. Its gradient has a kernel too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.backends.array import Array
from gradpy.backends.base import Backend, Norm
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.jvps import by_fallback
from gradpy.primitives.memory import empty
from gradpy.primitives.pointwise import Operand, apply, apply_to
from gradpy.primitives.record import Jointly
from gradpy.primitives.reduce import reduced_shape
from gradpy.primitives.reshape import operand_view
from gradpy.primitives.statistics import has_statistics, statistics

_WORTH_LAUNCHES = 2**19  # elements for which a few more small launches cost less than they save


class Grouping(NamedTuple):
    """The dimensions that one mean and variance cover, by whether the scale and shift change along them."""

    constant: Shape = ()
    varying: Shape = ()
    centred: bool = True  # if not, the mean is taken to be zero

    def count(self, x: Tensor) -> int:
        shape = x._array.layout.shape
        return math.prod([shape[dim] for dim in self.constant + self.varying])


def _standard(x: Expr, mean: Expr, var: Expr, eps: Expr) -> Expr:
    return (x - mean) * s.rsqrt(var + eps)


def _input_grad(
    g: Expr, x: Expr, mean: Expr, var: Expr, eps: Expr, before: Expr, after: Expr, slope: Expr, level: Expr, share: Expr
) -> Expr:
    """What is left of `g` once the parts that would only move the mean and the variance are taken out."""
    return (g * before - share * (level + slope * _standard(x, mean, var, eps))) * (after * s.rsqrt(var + eps))


def _plane(
    mean: Expr, var: Expr, eps: Expr, before: Expr, after: Expr, slope: Expr, level: Expr, share: Expr
) -> tuple[Expr, ...]:
    """`_input_grad` as the coefficients of `_ON_PLANE`."""
    scale = s.rsqrt(var + eps)
    gain = after * scale
    return mean, before * gain, share * slope * scale * gain, share * level * gain


_SQUARED_GAP = Formula("variance", lambda x, mean: (gap := x - mean) * gap, 2)
_STANDARDIZE = Formula("standardize", lambda x, mean, var, eps, w, b: _standard(x, mean, var, eps) * w + b, 6)
_SCALE_TERMS = Formula("standardize_backward", lambda g, x, mean, var, eps: g * _standard(x, mean, var, eps), 5)
_SCALED = Formula("standardize_backward", lambda x, var, eps: x * s.rsqrt(var + eps), 3)
_INPUT_GRAD = Formula("standardize_backward", _input_grad, 10)
_LINE = Formula("standardize", lambda mean, var, eps, w, b: (mean, s.rsqrt(var + eps) * w, b), 5)
_ON_LINE = Formula("standardize", lambda x, mean, gain, shift: (x - mean) * gain + shift, 4)
_PLANE = Formula("standardize_backward", _plane, 8)
_ON_PLANE = Formula("standardize_backward", lambda g, x, mean, a, b, c: g * a - ((x - mean) * b + c), 6)


def by_given_moments(
    x: Tensor, mean: Operand, var: Tensor, eps: float, weight: Tensor | None, bias: Tensor | None
) -> Tensor:
    factors = 1.0 if weight is None else weight, 0.0 if bias is None else bias
    return apply_to(x.dtype, _STANDARDIZE, x, mean, var, eps, *factors)


class Settings(NamedTuple):
    op: str
    grouping: Grouping
    eps: float
    flat: bool  # whether the weight, the bias and the moments are vectors, which spares the kernel's callers views


def by_own_moments(
    op: str, x: Tensor, grouping: Grouping, eps: float, weight: Tensor | None, bias: Tensor | None, flat: bool = False
) -> Sequence[Tensor]:
    """The result, and the mean and the variance that it used."""
    return bind(NORMALIZE, op, backend_of(x), x, weight, bias, Settings(op, grouping, eps, flat))


@lru_cache(maxsize=1024)
def _arranged(shape: Shape, factors: int | None, settings: Settings) -> tuple[Norm, Shape]:
    """The call as a kernel sees it, with the input's shape as (outer, groups, inner). The weight and the bias have
    `factors` elements. They change along the `varying` dimensions, and perhaps along the one before those."""
    op, (constant, varying, centred), eps, _ = settings
    kept = [dim for dim in range(len(shape)) if dim not in constant + varying]
    before, after = (shape[: kept[0]], shape[kept[-1] + 1 :]) if kept else ((), shape)
    view = math.prod(before), math.prod([shape[dim] for dim in kept]), math.prod(after)
    channels = max(math.prod([shape[dim] for dim in varying]), 1)
    spread, period = (view[2], 1) if factors is None else (view[2] // channels, factors // channels)
    return Norm(op, spread, period, centred, eps), view


def _kernel(x: Tensor, weight: Tensor | None, bias: Tensor | None, settings: Settings) -> tuple[Norm, Shape]:
    factor = bias if weight is None else weight
    return _arranged(x._array.layout.shape, None if factor is None else factor._array.layout.numel, settings)


def _fits(backend: Backend, x: Tensor, *rest: Any) -> bool:
    if not backend.fused or not x._array.layout.is_contiguous:
        return False
    norm, view = _kernel(x, *rest)
    return backend.fused.can_normalize(contiguous(x.dtype, view), norm.spread)


def _shape(x: Tensor, weight: Tensor | None, bias: Tensor | None, settings: Settings) -> list[Layout]:
    (dtype, shape, _, _), dims = x._array.layout.fields, settings.grouping.constant + settings.grouping.varying
    moments = contiguous(dtype._compute, reduced_shape(shape, dims, not settings.flat))
    return [contiguous(dtype, shape), moments, moments]


def _forward(
    backend: Any, outs: list[Array], x: Tensor, weight: Tensor | None, bias: Tensor | None, settings: Settings
) -> None:
    (norm, view), (out, mean, var) = _kernel(x, weight, bias, settings), outs
    backend.fused.normalize(norm, _grouped(x, view), _flat(weight), _flat(bias), out.reshaped(view), mean, var)


def _grouped(x: Tensor, view: Shape) -> Array:
    """Aligned, so that the kernel's loads are as wide, and its loops as short, as `can_normalize` expects."""
    layout = x._array.layout
    array = dense(x.detach().clone() if layout.offset % 8 and layout.is_contiguous else x)
    return array if layout.shape == view else array.reshaped(view)


def _flat(x: Tensor | None) -> Array | None:
    return None if x is None else _grouped(x, (x._array.layout.numel,))


def _composed(x: Tensor, weight: Tensor | None, bias: Tensor | None, settings: Settings) -> tuple[Any, ...]:
    if settings.flat:
        weight, bias = _spread(x, settings, weight, bias)
        result, *moments = _composed(x, weight, bias, settings._replace(flat=False))
        return result, *(each.flatten() for each in moments)
    mean, var = _moments(x, settings.grouping)
    if _is_large(x, settings.grouping, weight, bias):
        factors = 1.0 if weight is None else weight, 0.0 if bias is None else bias
        line = _by_channel(_LINE, x, settings.grouping, mean, var, settings.eps, *factors)
        return apply_to(x.dtype, _ON_LINE, x, *line), mean, var
    return by_given_moments(x, mean, var, settings.eps, weight, bias), mean, var


def _spread(x: Tensor, settings: Settings, *vectors: Any) -> list[Any]:
    """Flat weights or moments, in a shape that broadcasts."""
    shape = reduced_shape(x._array.layout.shape, settings.grouping.constant, True)
    return [None if each is None else operand_view(each, shape) for each in vectors]


def _is_large(x: Tensor, grouping: Grouping, *others: object) -> bool:
    """Whether to work out each channel's coefficients first, so that the pass over `x` takes no root."""
    return bool(grouping.constant) and x._array.layout.numel > _WORTH_LAUNCHES and has_statistics(x, *others)


def _by_channel(formula: Formula, x: Tensor, grouping: Grouping, *args: Operand) -> list[Tensor]:
    """The formula's results all have one shape, so a pass over `x` finds them all with one division."""
    backend = backend_of(x)
    layout = contiguous(x.dtype._compute, reduced_shape(x._array.layout.shape, grouping.constant, True))
    results = [empty(backend, layout) for _ in formula.outputs]
    operands = [each._array if isinstance(each, Tensor) else each for each in args]
    backend.pointwise(formula, layout.dtype, [each._array for each in results], operands)
    return results


def _moments(x: Tensor, grouping: Grouping) -> tuple[Operand, Tensor]:
    """The mean and the biased variance. Composed, it takes two passes: the mean of squares would cancel."""
    dims = grouping.constant + grouping.varying
    if grouping.centred and has_statistics(x):
        centre, variance = statistics("moments", x, dims)
        return centre, variance
    mean = x.mean(dims, True, dtype=x.dtype._compute) if grouping.centred else 0.0
    return mean, apply(_SQUARED_GAP, x if grouping.centred else x.to(x.dtype._compute), mean).mean(dims, True)


def _vjp(
    results: Sequence[Tensor], x: Tensor, weight: Tensor | None, bias: Tensor | None, settings: Settings
) -> Jointly:
    kernel = _kernel(x, weight, bias, settings) if _fits(backend_of(x), x, weight, bias, settings) else None
    mean = results[1] if settings.grouping.centred else 0.0
    return Jointly((x, weight, bias), _gradients, (x, mean, results[2], weight, settings, kernel))


NORMALIZE = Primitive(
    "normalize",
    shape=_shape,
    forward=_forward,
    vjp=_vjp,
    jvp=by_fallback,
    fallback=_composed,
    fits=_fits,
    always_vjp=True,
    auxiliary=2,
)


def _gradients(grad: Tensor, wanted: Sequence[bool], *saved: Any) -> Sequence[Tensor | None]:
    """Those of the weight and the bias are still to be summed to their shapes."""
    results = bind(NORMALIZE_GRAD, "normalize_backward", backend_of(grad), grad, *saved, wanted[0])
    return results if len(results) == 3 else (*results, grad)


def _grad_fits(
    backend: Backend, grad: Tensor, x: Tensor, mean: Operand, var: Tensor, weight: Tensor | None, *rest: Any
) -> bool:
    (_, grouping, _, _), kernel, for_input = rest
    if grouping.varying and _is_large(x, grouping):
        return False  # the kernel would store a term of the weight's gradient for each element
    # A second derivative needs the composed form.
    return bool(backend.fused and kernel and for_input and not tracked(grad, x, weight))


def _grad_shape(grad: Tensor, x: Tensor, mean: Operand, var: Tensor, weight: Tensor | None, *rest: Any) -> list[Layout]:
    """If the weights vary within a group, the bias's terms are `grad` itself."""
    (norm, view), whole, each = (
        rest[1],
        contiguous(x.dtype, x._array.layout.shape),
        contiguous(var.dtype, var._array.layout.shape),
    )
    return [whole, whole] if norm.spread < view[2] else [whole, each, each]


def _grad_forward(
    backend: Any,
    outs: list[Array],
    grad: Tensor,
    x: Tensor,
    mean: Operand,
    var: Tensor,
    weight: Tensor | None,
    *rest: Any,
) -> None:
    (norm, view), (out, slopes, *levels) = rest[1], outs
    given = _grouped(grad, view), _grouped(x, view), _flat(weight), dense(mean) if isinstance(mean, Tensor) else None
    backend.fused.normalize_grad(norm, *given, dense(var), out.reshaped(view), slopes, levels[0] if levels else None)


def _grad_composed(
    grad: Tensor, x: Tensor, mean: Operand, var: Tensor, weight: Tensor | None, *rest: Any
) -> tuple[Tensor | None, Tensor, Tensor]:
    """The two sums that the input's gradient needs start as the gradients of the weight and the bias do."""
    (_, grouping, eps, flat), _, for_input = rest
    if flat:
        mean, var, weight = _spread(x, rest[0], mean, var, weight)
        d_x, d_weight, d_bias = _grad_composed(grad, x, mean, var, weight, rest[0]._replace(flat=False), *rest[1:])
        return d_x, d_weight.flatten(), d_bias.flatten()
    if tracked(x):  # a second derivative must see how the statistics depend on x
        mean, var = _moments(x, grouping)
    if grouping.constant and isinstance(mean, Tensor) and has_statistics(x, grad):
        slopes, d_bias = statistics("slopes", x, grouping.constant, grad, mean)
        d_weight = apply(_SCALED, slopes, var, eps)
    else:
        d_weight, d_bias = (
            _sum(each, grouping.constant) for each in (apply(_SCALE_TERMS, grad, x, mean, var, eps), grad)
        )
    if not for_input:
        return None, d_weight, d_bias
    scale = 1.0 if weight is None else weight
    before, after = (scale, 1.0) if grouping.varying else (1.0, scale)  # a constant scale moves out of the sums
    slope = _sum(d_weight, grouping.varying, weight)
    level = _sum(d_bias, grouping.varying, weight) if grouping.centred else 0.0
    share = 1 / max(grouping.count(x), 1)
    if _is_large(x, grouping, grad, weight):
        plane = _by_channel(_PLANE, x, grouping, mean, var, eps, before, after, slope, level, share)
        return apply_to(x.dtype, _ON_PLANE, grad, x, *plane), d_weight, d_bias
    d_x = apply_to(x.dtype, _INPUT_GRAD, grad, x, mean, var, eps, before, after, slope, level, share)
    return d_x, d_weight, d_bias


def _sum(terms: Tensor, dims: Shape, weight: Tensor | None = None) -> Tensor:
    if not dims:
        return terms
    if weight is not None and weight.ndim == 1:  # one pass, where a product and its sum would take three
        return terms.to(terms.dtype._compute) @ weight.unsqueeze(1)
    return (terms if weight is None else terms * weight).sum(dims, True, dtype=terms.dtype._compute)


NORMALIZE_GRAD = Primitive(
    "normalize_grad", shape=_grad_shape, forward=_grad_forward, fallback=_grad_composed, fits=_grad_fits
)
