"""Scaled dot-product attention."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, shapes
from gradpy.ops.checks import require_float
from gradpy.ops.generator import draw
from gradpy.primitives import placement
from gradpy.primitives.attention import attend, check_mask
from gradpy.primitives.bind import backend_of

__all__ = ["scaled_dot_product_attention"]


_NAME = "scaled_dot_product_attention"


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
    if enable_gqa and key.size(-3) != value.size(-3):
        key, value = (each.repeat_interleave(_group_size(query, each), -3) for each in (key, value))
    group = _group_size(query, key) if enable_gqa else 1
    q, k, v = query._array.layout.shape, key._array.layout.shape, value._array.layout.shape
    shared = [(*each[:-3], q[-3]) if group > 1 else each[:-2] for each in (k, v)]
    batch, backend = shapes.broadcast(_NAME, q[:-2], *shared), backend_of(query)
    scores = (*batch, q[-2], k[-2])
    if attn_mask is not None:
        check_mask(attn_mask, scores)
        attn_mask = placement.move(attn_mask, backend)
    if group > 1:  # the heads of a group become a dimension, along which its key and value are not copied
        batch = (*batch[:-1], batch[-1] // group, group)
        query, key, value = query.unflatten(-3, batch[-2:]), key.unsqueeze(-3), value.unsqueeze(-3)
        if attn_mask is not None and attn_mask.ndim > 2:
            attn_mask = attn_mask.unflatten(-3, batch[-2:] if attn_mask.shape[-3] > 1 else (1, 1))
    if not q[:-2] == k[:-2] == v[:-2] or group > 1:
        query, key, value = (x if x.shape[:-2] == batch else x.expand(*batch, -1, -1) for x in (query, key, value))
    seeds = draw("bits", backend, dtypes.int64, (*batch, scores[-2]), None).int() if dropout_p else None
    scale = 1 / math.sqrt(q[-1] or 1) if scale is None else scale
    result = attend(query, key, value, attn_mask, seeds, bool(is_causal), float(scale), float(dropout_p))
    return standalone(result.flatten(-4, -3)) if group > 1 else result


def _check(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float) -> None:
    require_float(_NAME, query)
    if not dtypes.alike(query.dtype, key.dtype, value.dtype):
        raise RuntimeError(
            f"{_NAME}: query, key and value must have one dtype, got {query.dtype}, {key.dtype} and {value.dtype}"
        )
    q, k, v = query._array.layout.shape, key._array.layout.shape, value._array.layout.shape
    if min(len(q), len(k), len(v)) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise RuntimeError(
            f"{_NAME}: expected query (..., L, E), key (..., S, E) and value (..., S, V), "
            f"got shapes {list(q)}, {list(k)} and {list(v)}"
        )
    if mask is not None and mask.dtype is not dtypes.bool_ and mask.dtype._compute not in (dtypes.float32, query.dtype):
        raise RuntimeError(f"{_NAME}: attn_mask must be bool or match query's {query.dtype}, got {mask.dtype}")
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"{_NAME}: dropout_p has to be between 0 and 1, but got {dropout_p}")


def _group_size(query: Tensor, shared: Tensor) -> int:
    heads, groups = query.size(-3), shared.size(-3)
    if heads != groups and (not groups or heads % groups):
        raise RuntimeError(f"{_NAME}: the {groups} heads of key and value must divide the {heads} heads of query")
    return heads // groups if groups else 1
