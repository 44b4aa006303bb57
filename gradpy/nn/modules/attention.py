"""Multi-head attention."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.nn import functional as F
from gradpy.nn import init
from gradpy.nn.functional.dropout import dropout
from gradpy.nn.modules.linear import Linear
from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter
from gradpy.ops.creation import empty
from gradpy.ops.joining import cat
from gradpy.primitives.attention import attention_weights

__all__ = ["MultiheadAttention"]


class NonDynamicallyQuantizableLinear(Linear):
    """A `Linear`, under the name that PyTorch prints for the output projection."""


class MultiheadAttention(Module):
    """Projects queries, keys and values, attends in `num_heads` slices of them, and projects the joined results."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        if embed_dim <= 0 or num_heads <= 0:
            raise ValueError(f"embed_dim and num_heads must be greater than 0, got {embed_dim} and {num_heads}")
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim {embed_dim} must be divisible by num_heads {num_heads}")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if each is None else each for each in (kdim, vdim))
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first

        def add(name: str, present: bool, *shape: int) -> None:
            self.register_parameter(name, Parameter(empty(shape, device=device, dtype=dtype)) if present else None)

        joined = embed_dim == self.kdim == self.vdim
        add("in_proj_weight", joined, 3 * embed_dim, embed_dim)
        add("q_proj_weight", not joined, embed_dim, embed_dim)
        add("k_proj_weight", not joined, embed_dim, self.kdim)
        add("v_proj_weight", not joined, embed_dim, self.vdim)
        add("in_proj_bias", bias, 3 * embed_dim)
        add("bias_k", add_bias_kv, 1, 1, embed_dim)
        add("bias_v", add_bias_kv, 1, 1, embed_dim)
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for fill, parameters in (
            (init.xavier_uniform_, (self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)),
            (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (init.xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for parameter in parameters:
                if parameter is not None:
                    fill(parameter)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """Return the output, and the attention weights if `need_weights`.

        A boolean mask is true where a query may *not* look, and a float mask is added to the scores. `is_causal`
        promises that `attn_mask` is the causal mask.
        """
        self._check(query, key, value)
        if is_causal and attn_mask is None:
            raise RuntimeError("is_causal needs attn_mask too: see Transformer.generate_square_subsequent_mask")
        batched = query.ndim == 3
        q, k, v = (self._heads(each) for each in self._project(query, key, value))
        is_causal = is_causal and key_padding_mask is None and not need_weights
        mask = None if is_causal else self._mask(attn_mask, key_padding_mask, q, k, batched)
        if self.bias_k is not None:
            k, v, mask = _one_more_key(k, v, mask, self._heads(self.bias_k), self._heads(self.bias_v))
        if self.add_zero_attn:
            k, v, mask = _one_more_key(k, v, mask, k.new_zeros(()), v.new_zeros(()))

        dropout_p, weights = self.dropout if self.training else 0.0, None
        if need_weights:
            weights = dropout(attention_weights(q, k, mask, 1 / math.sqrt(self.head_dim)).to(v.dtype), dropout_p)
            mixed = weights @ v
            weights = weights.mean(1) if average_attn_weights else weights
            weights = weights if batched else weights.squeeze(0)
        else:
            mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)
        mixed = mixed.transpose(1, 2) if self.batch_first else mixed.permute(2, 0, 1, 3)
        return F.linear(mixed.reshape(query.shape), self.out_proj.weight, self.out_proj.bias), weights

    def _check(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        q, k, v = query.shape, key.shape, value.shape
        batch = 0 if self.batch_first else 1
        if (
            not 2 <= len(q) == len(k) == len(v) <= 3
            or q[-1] != self.embed_dim
            or k[:-1] != v[:-1]
            or (len(q) == 3 and q[batch] != k[batch])
        ):
            form = "(batch, length, width)" if self.batch_first else "(length, batch, width)"
            raise AssertionError(
                f"MultiheadAttention: expected query, key and value of shape {form} with widths {self.embed_dim}, "
                f"{self.kdim} and {self.vdim}, got {list(q)}, {list(k)} and {list(v)}"
            )

    def _project(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        joined, bias = self.in_proj_weight, self.in_proj_bias
        if joined is not None and query is key is value:
            return F.linear(query, joined, bias).chunk(3, -1)
        weights = (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight) if joined is None else joined.chunk(3)
        return tuple(map(F.linear, (query, key, value), weights, (None,) * 3 if bias is None else bias.chunk(3)))

    def _heads(self, x: Tensor) -> Tensor:
        """A view of shape (batch, heads, length, head_dim)."""
        x = x.unflatten(-1, (self.num_heads, self.head_dim))
        if x.ndim == 3:
            return x.transpose(0, 1).unsqueeze(0)
        return x.transpose(1, 2) if self.batch_first else x.permute(1, 2, 0, 3)

    def _mask(self, mask: Tensor | None, padding: Tensor | None, q: Tensor, k: Tensor, batched: bool) -> Tensor | None:
        """Both masks as one, to add to scores of shape (batch, heads, queries, keys)."""
        (batch, heads, queries, _), keys = q.shape, k.shape[2]
        if mask is not None:
            if mask.shape not in ((queries, keys), (batch * heads, queries, keys)):
                raise RuntimeError(
                    f"MultiheadAttention: attn_mask must have shape {[queries, keys]} or "
                    f"{[batch * heads, queries, keys]}, got {list(mask.shape)}"
                )
            mask = _additive("attn_mask", mask if mask.ndim == 2 else mask.unflatten(0, (batch, heads)), q)
        if padding is None:
            return mask
        if padding.shape != (shape := (batch, keys) if batched else (keys,)):
            raise AssertionError(
                f"MultiheadAttention: key_padding_mask must have shape {list(shape)}, got {list(padding.shape)}"
            )
        padding = _additive("key_padding_mask", padding.reshape(batch, 1, 1, keys), q)
        return padding if mask is None else mask + padding


def _additive(name: str, mask: Tensor, like: Tensor) -> Tensor:
    if mask.dtype is dtypes.bool_:
        return like.new_zeros(mask.shape).masked_fill_(mask, -math.inf)
    if not mask.is_floating_point():
        raise AssertionError(f"MultiheadAttention: {name} must be bool or floating point, got {mask.dtype}")
    return mask


def _one_more_key(
    k: Tensor, v: Tensor, mask: Tensor | None, key: Tensor, value: Tensor
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Append a key and a value that every query may look at."""
    shape = (*k.shape[:2], 1, k.shape[3])
    if mask is not None:
        mask = cat([mask, mask.new_zeros((*mask.shape[:-1], 1))], -1)
    return cat([k, key.expand(shape)], 2), cat([v, value.expand(shape)], 2), mask
