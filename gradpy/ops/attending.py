"""Attention by one kernel, where the backend has one that suits. `nn.functional` has the composed form."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gradpy.backends.array import Array
from gradpy.core.layout import contiguous
from gradpy.ops.base import Tensor, allocate, backend_of, wrap
from gradpy.ops.record import record_jointly, tracked

Weights = Callable[[Tensor, Tensor, Tensor | None, bool, float], Tensor]  # the composed softmax of the scores


def suits(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> bool:
    backend = backend_of(query)
    return bool(
        backend.fused
        and query.numel()
        and query.shape[:-2] == key.shape[:-2] == value.shape[:-2]
        and all(each is None or backend_of(each) is backend for each in (key, value, bias))
        and not tracked(bias)
        and backend.fused.can_attend(query._array.layout, key._array.layout, value._array.layout)
    )


def run(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, causal: bool, scale: float, weights: Weights
) -> Tensor:
    backend = backend_of(query)
    assert backend.fused
    result, summary = _like(query, value.shape[-1]), allocate(backend, query.dtype, (*query.shape[:-1], 4))
    backend.fused.attend(*_inputs(query, key, value, bias), causal, scale, result._array, summary._array)
    saved = query, key, value, bias, causal, scale, wrap(result._array), summary, weights
    return record_jointly("attention", result, (query, key, value), _gradients, *saved)


def _gradients(
    grad: Tensor,
    wanted: Sequence[bool],
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    causal: bool,
    scale: float,
    result: Tensor,
    summary: Tensor,
    weights: Weights,
) -> Sequence[Tensor]:
    if tracked(grad, query, key, value):  # a second derivative needs ops that can be differentiated
        shares, pulls = weights(query, key, bias, causal, scale), grad @ value.mT
        slopes = shares * (pulls - (shares * pulls).sum(-1, True)) * scale
        return slopes @ key, slopes.mT @ query, shares.mT @ grad
    fused, grads = backend_of(query).fused, [_like(each, each.shape[-1]) for each in (query, key, value)]
    assert fused
    known = result._array, summary._array, _in_rows(grad)
    fused.attend_grad(*_inputs(query, key, value, bias), causal, scale, *known, [each._array for each in grads])
    return grads


def _inputs(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> tuple[Array, Array, Array, Array | None]:
    scores = (*query.shape[:-1], key.shape[-2])
    spread = None if bias is None else Array(bias._array.storage, bias._array.layout.expand(scores))
    return _in_rows(query), _in_rows(key), _in_rows(value), spread


def _in_rows(x: Tensor) -> Array:
    _, _, (*outer, inner), offset = x._array.layout
    if inner == 1 and not any(each % 4 for each in (*outer, offset)):
        return x._array
    return allocate(backend_of(x), x.dtype, x.shape).copy_(x.detach())._array


def _like(x: Tensor, width: int) -> Tensor:
    """Rows in the order of those of `x`, as in PyTorch, so that joining the heads again copies nothing."""
    layout, last = x._array.layout, x.ndim - 1
    order = [dim for dim in layout.memory_order() if dim != last and not layout.is_broadcast] or list(range(last))
    dense = contiguous(layout.dtype, (*[layout.shape[dim] for dim in order], width))
    return wrap(backend_of(x).empty(dense.permute([*map(order.index, range(last)), last])))
