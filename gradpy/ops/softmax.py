"""softmax and log_softmax: one kernel where the backend has it, and otherwise composed."""

from __future__ import annotations

from gradpy.backends.base import Fused
from gradpy.core import dtypes
from gradpy.core.shapes import wrap_dim
from gradpy.ops.base import Tensor, allocate, backend_of, op, require_float
from gradpy.ops.record import RESULT, record, tracked
from gradpy.ops.reduction import around

__all__ = ["log_softmax", "softmax"]


@op
def softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 along `dim`."""
    return _softmax("softmax", input if dtype is None else input.to(dtype), dim)


@op
def log_softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the logarithm of `softmax`, without its overflow and underflow."""
    return _softmax("log_softmax", input if dtype is None else input.to(dtype), dim)


def _kernels(x: Tensor, dim: int) -> Fused | None:
    fused = backend_of(x).fused
    return fused if fused and x.shape[dim : dim + 1].numel() <= fused.max_row else None


def _softmax(name: str, input: Tensor, dim: int) -> Tensor:
    require_float(name, input)
    dim, log = wrap_dim(dim, input.ndim), name == "log_softmax"
    if fused := _kernels(input, dim):
        result = allocate(backend_of(input), input.dtype, input._array.layout.shape)
        fused.softmax(log, around(input.contiguous()._array, dim), around(result._array, dim))
    else:
        x = input.detach().contiguous()
        shifted = x - x.amax(dim, True) if x.numel() else x
        powers = shifted.exp()
        result = shifted - powers.sum(dim, True).log() if log else powers / powers.sum(dim, True)
    return record(name, result, (input, _grad, RESULT, dim, log))


def _grad(grad: Tensor, result: Tensor, dim: int, log: bool) -> Tensor:
    fused = _kernels(result, dim)
    if not fused or tracked(grad, result):
        return grad - result.exp() * grad.sum(dim, True) if log else result * (grad - (grad * result).sum(dim, True))
    out = allocate(backend_of(grad), grad.dtype, grad._array.layout.shape)
    fused.softmax_grad(log, *(around(each._array, dim) for each in (grad.contiguous(), result, out)))
    return out


class Methods:
    softmax, log_softmax = softmax, log_softmax
