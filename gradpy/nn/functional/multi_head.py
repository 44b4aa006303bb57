"""Multi-head attention, as a function of its weights."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.nn.functional.attention import scaled_dot_product_attention
from gradpy.nn.functional.composite import composite
from gradpy.nn.functional.dropout import dropout
from gradpy.nn.functional.linear import linear
from gradpy.ops.joining import cat
from gradpy.primitives.attention import attention_weights

__all__ = ["multi_head_attention_forward"]


@composite
def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
    *,
    batch_first: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """What `nn.MultiheadAttention` computes: the output, and the attention weights if `need_weights`.

    `static_k` and `static_v`, of shape (batch * heads, length, head width), replace the projected keys and values.
    """
    _check(query, key, value, embed_dim_to_check, num_heads, batch_first)
    if is_causal and attn_mask is None:
        raise RuntimeError("is_causal needs attn_mask too: see Transformer.generate_square_subsequent_mask")
    if (bias_k is None) != (bias_v is None) or (bias_k is not None and not (static_k is static_v is None)):
        raise AssertionError("multi-head attention: bias_k and bias_v go together, and not with static_k or static_v")

    def heads(x: Tensor) -> Tensor:
        """A view of shape (batch, heads, length, head width)."""
        x = x.unflatten(-1, (num_heads, embed_dim_to_check // num_heads))
        if x.ndim == 3:
            return x.transpose(0, 1).unsqueeze(0)
        return x.transpose(1, 2) if batch_first else x.permute(1, 2, 0, 3)

    matrices = [q_proj_weight, k_proj_weight, v_proj_weight] if use_separate_proj_weight else [in_proj_weight]
    q, k, v = map(heads, _project(query, key, value, matrices, in_proj_bias))
    k, v, batched = _replaced("static_k", k, static_k), _replaced("static_v", v, static_v), query.ndim == 3
    is_causal = is_causal and key_padding_mask is None and not need_weights
    mask = None if is_causal else _mask(attn_mask, key_padding_mask, q, k, batched)
    if bias_k is not None and bias_v is not None:
        k, v, mask = _one_more_key(k, v, mask, heads(bias_k), heads(bias_v))
    if add_zero_attn:
        k, v, mask = _one_more_key(k, v, mask, k.new_zeros(()), v.new_zeros(()))

    dropout_p, weights = dropout_p if training else 0.0, None
    if need_weights:
        weights = dropout(attention_weights(q, k, mask, 1 / math.sqrt(q.shape[-1])).to(v.dtype), dropout_p)
        mixed = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
        weights = weights if batched else weights.squeeze(0)
    else:
        mixed = scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)
    mixed = mixed.transpose(1, 2) if batch_first else mixed.permute(2, 0, 1, 3)
    return linear(mixed.reshape(query.shape), out_proj_weight, out_proj_bias), weights


def _check(query: Tensor, key: Tensor, value: Tensor, width: int, heads: int, batch_first: bool) -> None:
    q, k, v = query.shape, key.shape, value.shape
    batch = 0 if batch_first else 1
    if (
        not 2 <= len(q) == len(k) == len(v) <= 3
        or q[-1] != width
        or k[:-1] != v[:-1]
        or (len(q) == 3 and q[batch] != k[batch])
    ):
        form = "(batch, length, width)" if batch_first else "(length, batch, width)"
        raise AssertionError(
            f"multi-head attention: expected query, key and value of shape {form}, with a query width of {width}, "
            f"got {list(q)}, {list(k)} and {list(v)}"
        )
    if heads <= 0 or width % heads:
        raise AssertionError(f"multi-head attention: embed_dim {width} must be divisible by num_heads {heads}")


def _project(
    query: Tensor, key: Tensor, value: Tensor, matrices: Sequence[Tensor | None], bias: Tensor | None
) -> tuple[Tensor, ...]:
    """`matrices` is one for each of the three, or one that joins them."""
    weights = [each for each in matrices if each is not None]
    if len(weights) != len(matrices):
        raise AssertionError("multi-head attention needs in_proj_weight, or use_separate_proj_weight and all three")
    if len(weights) == 1 and query is key is value:
        return linear(query, weights[0], bias).chunk(3, -1)
    each = weights[0].chunk(3) if len(weights) == 1 else weights
    return tuple(map(linear, (query, key, value), each, (None,) * 3 if bias is None else bias.chunk(3)))


def _replaced(name: str, projected: Tensor, static: Tensor | None) -> Tensor:
    if static is None:
        return projected
    batch, heads, _, width = projected.shape
    if static.ndim != 3 or static.shape[::2] != (batch * heads, width):
        raise AssertionError(
            f"multi-head attention: {name} must have shape ({batch * heads}, length, {width}), got {list(static.shape)}"
        )
    return static.unflatten(0, (batch, heads))


def _mask(mask: Tensor | None, padding: Tensor | None, q: Tensor, k: Tensor, batched: bool) -> Tensor | None:
    """Both masks as one, to add to scores of shape (batch, heads, queries, keys)."""
    (batch, heads, queries, _), keys = q.shape, k.shape[2]
    if mask is not None:
        if mask.shape not in ((queries, keys), (batch * heads, queries, keys)):
            raise RuntimeError(
                f"multi-head attention: attn_mask must have shape {[queries, keys]} or "
                f"{[batch * heads, queries, keys]}, got {list(mask.shape)}"
            )
        mask = _additive("attn_mask", mask if mask.ndim == 2 else mask.unflatten(0, (batch, heads)), q)
    if padding is None:
        return mask
    if padding.shape != (shape := (batch, keys) if batched else (keys,)):
        raise AssertionError(
            f"multi-head attention: key_padding_mask must have shape {list(shape)}, got {list(padding.shape)}"
        )
    padding = _additive("key_padding_mask", padding.reshape(batch, 1, 1, keys), q)
    return padding if mask is None else mask + padding


def _additive(name: str, mask: Tensor, like: Tensor) -> Tensor:
    if mask.dtype is dtypes.bool_:
        return like.new_zeros(mask.shape).masked_fill_(mask, -math.inf)
    if not mask.is_floating_point():
        raise AssertionError(f"multi-head attention: {name} must be bool or floating point, got {mask.dtype}")
    return mask


def _one_more_key(
    k: Tensor, v: Tensor, mask: Tensor | None, key: Tensor, value: Tensor
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Append a key and a value that every query may look at."""
    shape = (*k.shape[:2], 1, k.shape[3])
    if mask is not None:
        mask = cat([mask, mask.new_zeros((*mask.shape[:-1], 1))], -1)
    return cat([k, key.expand(shape)], 2), cat([v, value.expand(shape)], 2), mask
