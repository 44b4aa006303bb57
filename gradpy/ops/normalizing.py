"""Normalisation by one kernel, where the backend has one that suits. `nn.functional` has the composed form."""

from __future__ import annotations

import math
from typing import NamedTuple

from gradpy.backends.array import Array
from gradpy.backends.base import Norm
from gradpy.core.layout import contiguous
from gradpy.core.shapes import Shape
from gradpy.ops.base import Tensor, allocate, backend_of
from gradpy.ops.elementwise import Operand


class Kernel(NamedTuple):
    norm: Norm
    shape: Shape  # (outer, groups, inner)


def run(
    op: str,
    x: Tensor,
    constant: Shape,
    varying: Shape,
    centred: bool,
    eps: float,
    weight: Tensor | None,
    bias: Tensor | None,
) -> tuple[Kernel, Tensor, Operand, Tensor] | None:
    """The result, the means and the variances, or None. The statistics cover the `constant` and the `varying`
    dimensions. The weight and the bias change along the latter, and perhaps along the dimension before those."""
    backend, layout = backend_of(x), x._array.layout
    if not backend.fused or not layout.is_contiguous:
        return None
    dims, shape = constant + varying, layout.shape
    kept = [dim for dim in range(len(shape)) if dim not in dims]
    before, after = (shape[: kept[0]], shape[kept[-1] + 1 :]) if kept else ((), shape)
    view = math.prod(before), math.prod([shape[dim] for dim in kept]), math.prod(after)
    factor = bias if weight is None else weight
    channels = math.prod([shape[dim] for dim in varying])
    spread = view[2] if factor is None else view[2] // max(channels, 1)
    if not backend.fused.can_normalize(contiguous(layout.dtype, view), spread):
        return None
    kernel = Kernel(Norm(op, spread, 1 if factor is None else factor.numel() // channels, centred, eps), view)
    moments = tuple([1 if dim in dims else size for dim, size in enumerate(shape)])
    result, mean, var = (allocate(backend, layout.dtype, each) for each in (shape, moments, moments))
    arrays = _grouped(x, view), _flat(weight), _flat(bias), _grouped(result, view), mean._array, var._array
    backend.fused.normalize(kernel.norm, *arrays)
    return kernel, result, mean if centred else 0.0, var


def gradients(
    kernel: Kernel, grad: Tensor, x: Tensor, mean: Operand, var: Tensor, weight: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Those of the weight and the bias are still to be summed to their shapes."""
    backend, (norm, view) = backend_of(x), kernel
    assert backend.fused
    varies = norm.spread < view[2]
    result, slopes = allocate(backend, x.dtype, x.shape), allocate(backend, x.dtype, (x if varies else var).shape)
    levels = grad if varies else allocate(backend, x.dtype, var.shape)
    given = _grouped(grad, view), _grouped(x, view), _flat(weight), mean._array if isinstance(mean, Tensor) else None
    results = _grouped(result, view), slopes._array, None if varies else levels._array
    backend.fused.normalize_grad(norm, *given, var._array, *results)
    return result, slopes, levels


def _grouped(x: Tensor, view: Shape) -> Array:
    """Aligned, so that the kernel's loads are as wide, and its loops as short, as `can_normalize` expects."""
    x = x.contiguous()
    return (x.clone() if x.storage_offset() % 8 else x)._array.reshaped(view)


def _flat(x: Tensor | None) -> Array | None:
    return None if x is None else _grouped(x, (x.numel(),))
