"""Scaled dot-product attention. Every kind of mask becomes one bias that is added to the scores."""

from __future__ import annotations

import functools
import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.core.layout import contiguous
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.nn.functional.dropout import dropout
from gradpy.ops.checks import require_float
from gradpy.primitives import placement
from gradpy.primitives.attention import AttentionSettings, attend
from gradpy.primitives.bind import backend_of
from gradpy.primitives.pointwise import apply_as

__all__ = ["scaled_dot_product_attention"]


_NAME = "scaled_dot_product_attention"
_SHOWN = Formula("attention_mask", lambda shown, hidden: s.where(shown, 0, hidden), 2)


@overridable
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
    query, key, value = placement.together(_NAME, query, key, value)
    if enable_gqa:
        key, value = _for_each_head(key, query), _for_each_head(value, query)
    if scale is None:
        scale = 1 / math.sqrt(query.shape[-1] or 1)
    if attn_mask is not None and attn_mask.dtype is dtypes.bool_:
        attn_mask = placement.move(attn_mask, backend_of(query))
        attn_mask = apply_as(
            _SHOWN,
            query.dtype,
            backend_of(attn_mask),
            contiguous(query.dtype, attn_mask._array.layout.shape),
            attn_mask,
            -math.inf,
        )
    dropped = functools.partial(dropout, p=dropout_p) if dropout_p else None
    return attend(query, key, value, attn_mask, AttentionSettings(bool(is_causal), float(scale), dropped))


def _check(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float) -> None:
    require_float(_NAME, query)
    if not dtypes.alike(query.dtype, key.dtype, value.dtype):
        raise RuntimeError(
            f"{_NAME}: query, key and value must have one dtype, got {query.dtype}, {key.dtype} and {value.dtype}"
        )
    q, k, v = query.shape, key.shape, value.shape
    if min(len(q), len(k), len(v)) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise RuntimeError(
            f"{_NAME}: expected query (..., L, E), key (..., S, E) and value (..., S, V), "
            f"got shapes {list(q)}, {list(k)} and {list(v)}"
        )
    if mask is not None and mask.dtype is not dtypes.bool_ and mask.dtype._compute not in (dtypes.float32, query.dtype):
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
