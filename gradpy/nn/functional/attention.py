"""Scaled dot-product attention. Every kind of mask becomes one bias that is added to the scores."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.nn.functional.dropouts import dropout
from gradpy.ops import attending
from gradpy.ops.base import backend_of, op, require_float
from gradpy.ops.elementwise import apply, positions

__all__ = ["scaled_dot_product_attention"]

_NAME = "scaled_dot_product_attention"

_CAUSAL = Formula("causal_mask", lambda row, column, hidden: s.where(column > row, hidden, 0), 3)
_SHOWN = Formula("attention_mask", lambda shown, hidden: s.where(shown, 0, hidden), 2)
_UNLESS_BLIND = Formula("attention_mask", lambda a, peak: s.where(s.isinf(peak) & (peak < 0), 0, a), 2)


def attention_weights(query: Tensor, key: Tensor, bias: Tensor | None, dropout_p: float, scale: float) -> Tensor:
    """How much each query takes from each key."""
    scores = (query * scale) @ key.mT
    if bias is not None:
        if not shapes.expands_to(bias.shape, scores.shape):
            raise RuntimeError(
                f"{_NAME}: attn_mask of shape {list(bias.shape)} does not fit scores of shape {list(scores.shape)}"
            )
        scores = scores + bias
    return dropout(scores.softmax(-1), dropout_p)


@op
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Return `softmax(query @ key.mT * scale + attn_mask) @ value`, by default with a scale of `1 / sqrt(width)`.

    A boolean mask is true where a query may look, and `is_causal` hides later positions. A query that may look
    nowhere gives zeros. With `enable_gqa`, each head of `key` and `value` serves a group of the heads of `query`.
    """
    _check(query, key, value, attn_mask, dropout_p)
    if enable_gqa:
        key, value = _for_each_head(key, query), _for_each_head(value, query)
    if scale is None:
        scale = 1 / math.sqrt(query.shape[-1] or 1)
    if attn_mask is not None and attn_mask.dtype is dtypes.bool_:
        attn_mask = apply(_SHOWN, attn_mask, -math.inf)
    fits = attn_mask is None or shapes.expands_to(attn_mask.shape, (*query.shape[:-1], key.shape[-2]))
    if fits and not dropout_p and attending.suits(query, key, value, attn_mask):
        return attending.run(query, key, value, attn_mask, bool(is_causal), float(scale), _masked_weights)
    return _masked_weights(query, key, attn_mask, is_causal, scale, dropout_p) @ value


def _masked_weights(
    query: Tensor, key: Tensor, mask: Tensor | None, causal: bool, scale: float, dropout_p: float = 0.0
) -> Tensor:
    bias = _causal_bias(query, key) if causal else None
    if mask is None or not key.shape[-2]:
        return attention_weights(query, key, bias, dropout_p, scale)
    bias = mask if bias is None else mask + bias
    # A row of -inf would make NaN, so such a query looks everywhere, and its weights are then dropped.
    peak = bias.detach().amax(-1, True)
    return apply(_UNLESS_BLIND, attention_weights(query, key, apply(_UNLESS_BLIND, bias, peak), dropout_p, scale), peak)


def _check(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float) -> None:
    require_float(_NAME, query)
    if not query.dtype is key.dtype is value.dtype:
        raise RuntimeError(
            f"{_NAME}: query, key and value must have one dtype, got {query.dtype}, {key.dtype} and {value.dtype}"
        )
    q, k, v = query.shape, key.shape, value.shape
    if min(len(q), len(k), len(v)) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise RuntimeError(
            f"{_NAME}: expected query (..., L, E), key (..., S, E) and value (..., S, V), "
            f"got shapes {list(q)}, {list(k)} and {list(v)}"
        )
    if mask is not None and mask.dtype not in (dtypes.bool_, dtypes.float32, query.dtype):
        raise RuntimeError(f"{_NAME}: attn_mask must be bool or match query's {query.dtype}, got {mask.dtype}")
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"{_NAME}: dropout_p has to be between 0 and 1, but got {dropout_p}")


def _for_each_head(shared: Tensor, query: Tensor) -> Tensor:
    heads, groups = query.size(-3), shared.size(-3)
    if heads == groups:
        return shared
    if heads % groups:
        raise RuntimeError(f"{_NAME}: the {groups} heads of key and value must divide the {heads} heads of query")
    return shared.repeat_interleave(heads // groups, -3)


def _causal_bias(query: Tensor, key: Tensor) -> Tensor:
    backend, shape = backend_of(query), (query.shape[-2], key.shape[-2])
    return apply(_CAUSAL, positions(backend, shape, (1, 0)), positions(backend, shape, (0, 1)), -math.inf)
