"""Attention: `softmax(query @ key.mT * scale + mask) @ value`, by a kernel that never stores the scores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.backends.array import Array
from gradpy.backends.base import Attention, Backend
from gradpy.core import dtypes, shapes
from gradpy.core.layout import CACHED_LAYOUTS, Layout, contiguous
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula, formula
from gradpy.primitives import placement
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import copied, dense
from gradpy.primitives.matmul import matrix_product
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import apply, apply_as
from gradpy.primitives.record import Jointly


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    seeds: Tensor | None,
    causal: bool,
    scale: float,
    dropout: float,
) -> Tensor:
    """The batch dimensions match. For dropout, `seeds` has an int32 for each query."""
    settings = Attention(causal, scale, dropout)
    return bind(ATTENTION, "attention", backend_of(query), query, key, value, mask, seeds, settings)[0]


def _fits(backend: Backend, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, *rest: object) -> bool:
    layouts = query._array.layout, key._array.layout, value._array.layout
    return bool(
        backend.fused
        and not tracked(mask)
        and backend.fused.can_attend(*layouts, None if mask is None else mask._array.layout)
    )


def _shape(query: Tensor, key: Tensor, value: Tensor, *rest: object) -> list[Layout]:
    """The result, and a summary of each query's scores, for the gradient."""
    layout = query._array.layout
    return [_like(layout, value._array.layout.shape[-1]), contiguous(layout.dtype._compute, (*layout.shape[:-1], 4))]


@lru_cache(maxsize=CACHED_LAYOUTS)
def _like(layout: Layout, width: int) -> Layout:
    """Rows in the order of those of `layout`, as in PyTorch, so that joining the heads again copies nothing."""
    last = len(layout.shape) - 1
    order = [dim for dim in layout.memory_order() if dim != last and not layout.is_broadcast] or list(range(last))
    rows = contiguous(layout.dtype, (*[layout.shape[dim] for dim in order], width))
    return rows.permute([*map(order.index, range(last)), last])


def _forward(backend: Any, outs: list[Array], *args: Any) -> None:
    backend.fused.attend(*_inputs(*args), *outs)


def _inputs(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, seeds: Tensor | None, settings: Attention
) -> tuple[Any, ...]:
    scores = (*query._array.layout.shape[:-1], key._array.layout.shape[-2])
    spread = None if mask is None else Array(mask._array.storage, mask._array.layout.expand(scores))
    return settings, _in_rows(query), _in_rows(key), _in_rows(value), spread, None if seeds is None else dense(seeds)


def _in_rows(x: Tensor) -> Array:
    dtype, shape, strides, _ = x._array.layout.fields
    return x._array if strides[-1] == 1 else copied("clone", x._detached(), contiguous(dtype, shape))._array


def _composed(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, seeds: Tensor | None, settings: Attention
) -> tuple[Tensor]:
    weights = _dropped(_masked_weights(query, key, mask, settings), seeds, settings)
    return (_times(weights, value, value.dtype),)


@formula()
def _is_kept(seed: Expr, key: Expr, threshold: Expr) -> Expr:
    """`wgsl/attention.wgsl` has the same hash, so that either form can differentiate the other."""

    def top(x: Expr, dropped: int) -> Expr:
        return s.bitwise_and(s.shift_right(x, dropped), 2 ** (32 - dropped) - 1)

    x = seed + key * 0x61C88647
    x = s.bitwise_xor(x, top(x, 16)) * 0x7FEB352D
    x = s.bitwise_xor(x, top(x, 15)) * 0x046CA68B
    return top(x, 8) >= threshold


_DROPPED = Formula("dropout", lambda x, kept, gain: x * kept * gain, 3)


def _dropped(weights: Tensor, seeds: Tensor | None, settings: Attention) -> Tensor:
    if seeds is None:
        return weights
    backend, shape = backend_of(weights), weights._array.layout.shape
    keys = positions(backend, shape[-1:], (1,))
    kept = apply_as(
        _is_kept, dtypes.int32, backend, contiguous(dtypes.bool_, shape), seeds[..., None], keys, settings.threshold
    )
    return apply(_DROPPED, weights, kept, settings.gain)


def _times(a: Tensor, b: Tensor, dtype: dtypes.dtype) -> Tensor:
    """`a @ b`, reading narrow floats in place. The scores and the weights stay float32."""
    if not b.dtype._narrow_float:
        return a @ b
    a, b = placement.together("attention", a, b, promote=False)
    return matrix_product(a, b, dtype=dtype)


_CAUSAL = Formula("causal_mask", lambda row, column, hidden: s.where(column > row, hidden, 0), 3)
_SHOWN = Formula("attention_mask", lambda shown, hidden: s.where(shown, 0, hidden), 2)
_UNLESS_BLIND = Formula("attention_mask", lambda a, peak: s.where(s.isinf(peak) & (peak < 0), 0, a), 2)


def _masked_weights(query: Tensor, key: Tensor, mask: Tensor | None, settings: Attention) -> Tensor:
    causal, scale, _ = settings
    bias = _causal_bias(query, key) if causal else None
    peak = None
    if mask is not None and key.shape[-2]:
        if mask.dtype is dtypes.bool_:
            dtype = query.dtype._compute
            mask = apply_as(
                _SHOWN, dtype, backend_of(mask), contiguous(dtype, mask._array.layout.shape), mask, -math.inf
            )
        bias = mask if bias is None else mask + bias
        # A row of -inf would make NaN, so such a query looks everywhere, and its weights are then dropped.
        peak = bias.detach().amax(-1, True)
        bias = apply(_UNLESS_BLIND, bias, peak)
    weights = attention_weights(query, key, bias, scale)
    return weights if peak is None else apply(_UNLESS_BLIND, weights, peak)


def attention_weights(query: Tensor, key: Tensor, bias: Tensor | None, scale: float) -> Tensor:
    """How much each query takes from each key."""
    scores = _times(query, key.mT, dtypes.float32) * scale if key.dtype._narrow_float else (query * scale) @ key.mT
    if bias is not None:
        check_mask(bias, scores.shape)
        scores = scores + bias
    return scores.softmax(-1)


def check_mask(mask: Tensor, scores: Sequence[int]) -> None:
    if not shapes.expands_to(mask.shape, tuple(scores)):
        raise RuntimeError(
            f"attention: attn_mask of shape {list(mask.shape)} does not fit scores of shape {list(scores)}"
        )


def _causal_bias(query: Tensor, key: Tensor) -> Tensor:
    backend, shape = backend_of(query), (query.shape[-2], key.shape[-2])
    dtype, grid = query.dtype._compute, (positions(backend, shape, each) for each in ((1, 0), (0, 1)))
    return apply_as(_CAUSAL, dtype, backend, contiguous(dtype, shape), *grid, -math.inf)


def _vjp(results: list[Tensor], *args: Any) -> Jointly:
    return Jointly(args[:3], _gradients, (results[0]._detached(), results[1], *args))


ATTENTION = Primitive(
    "attention", shape=_shape, forward=_forward, vjp=_vjp, fallback=_composed, fits=_fits, auxiliary=1
)


def _gradients(grad: Tensor, wanted: Sequence[bool], *saved: Any) -> Sequence[Tensor]:
    return bind(ATTENTION_GRAD, "attention_backward", backend_of(grad), grad, *saved)


def _grad_shape(grad: Tensor, result: Tensor, summary: Tensor, *args: Any) -> list[Layout]:
    return [_like(each._array.layout, each._array.layout.shape[-1]) for each in args[:3]]


def _grad_forward(backend: Any, outs: list[Array], grad: Tensor, result: Tensor, summary: Tensor, *args: Any) -> None:
    backend.fused.attend_grad(*_inputs(*args), _in_rows(result), dense(summary), _in_rows(grad), outs)


def _grad_composed(grad: Tensor, result: Tensor, summary: Tensor, *args: Any) -> tuple[Tensor, ...]:
    query, key, value, mask, seeds, settings = args
    weights = _masked_weights(query, key, mask, settings)
    shares, pulls = (_dropped(each, seeds, settings) for each in (weights, _times(grad, value.mT, dtypes.float32)))
    slopes = weights * (pulls - (weights * pulls).sum(-1, True)) * settings.scale
    return tuple(_times(a, b, b.dtype) for a, b in ((slopes, key), (slopes.mT, query), (shares.mT, grad)))


ATTENTION_GRAD = Primitive(
    "attention_grad",
    shape=_grad_shape,
    forward=_grad_forward,
    fallback=_grad_composed,
    fits=lambda backend, *args: (
        bool(backend.fused) and not tracked(*args)
    ),  # a second derivative needs the composed form
)
