"""Rules that describe, move or copy a sparse tensor, or ask for its gradient.

Like every rule, each takes the op that was called, and then that op's arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import pytree
from gradpy.ops.sparse import sparse_coo_tensor
from gradpy.ops.sparse_tensor import SparseTensor, in_layout, rule, unsupported

Op = Callable[..., Any]


def FloatTensor(indices: Tensor, values: Tensor, size: Sequence[int] | None = None) -> SparseTensor:
    """The older name of `sparse_coo_tensor`."""
    return sparse_coo_tensor(indices, values, size)


def _values_in(tree: Any) -> Any:
    return pytree.map(SparseTensor.values, tree, SparseTensor)


@rule("dense_dim dim element_size get_device is_complex is_floating_point is_signed nelement numel size sparse_dim")
@rule("sparse_mask to_dense to_sparse to_sparse_coo to_sparse_csc to_sparse_csr")
def _as_declared(op: Any, *args: Any, **kwargs: Any) -> Any:
    return op.__wrapped__(*args, **kwargs)


@rule("new_empty new_full new_ones new_tensor new_zeros result_type")
def _of_values(op: Op, *args: Any, **kwargs: Any) -> Any:
    return op(*_values_in(args), **kwargs)


@rule("as_tensor bfloat16 bool byte char clone cpu cuda detach double float half int long pin_memory short to type_as")
def _converted(op: Op, input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    values = op(_values_in(input), *_values_in(args), **_values_in(kwargs))
    if not isinstance(input, SparseTensor):
        return values
    return input if values is input.values() else input._like(values)


@rule("type")
def _type(op: Op, input: SparseTensor, dtype: Any = None, **kwargs: Any) -> Any:
    if dtype is None:
        return ".sparse.".join(op(input.values()).rsplit(".", 1))
    return _converted(op, input, dtype.replace(".sparse", "") if isinstance(dtype, str) else dtype, **kwargs)


@rule("share_memory_")
def _share_memory(op: Op, input: SparseTensor) -> Tensor:
    op(input._index), op(input.values())
    return input


@rule("item __bool__ __float__ __int__")
def _only_element(op: Op, input: SparseTensor) -> Any:
    if input.numel() != 1:
        raise RuntimeError(f"a Tensor with {input.numel()} elements cannot be converted to Scalar")
    return op(input.to_dense())


@rule("empty_like zeros_like")
def _zeros_like(
    op: Op, input: SparseTensor, *, requires_grad: bool = False, layout: Any = None, **kwargs: Any
) -> Tensor:
    if layout not in (None, input.layout):
        raise unsupported(f"{op.__name__}(layout={layout!r})")
    result = SparseTensor(input._index[:, :0], op(input.values()[:0], **kwargs), input.shape, True, input.layout)
    return result.requires_grad_(requires_grad)


@rule("zero_")
def _zero(op: Op, input: SparseTensor) -> Tensor:
    return input._become(SparseTensor(input._index[:, :0], input.values()[:0], input.shape, True, input.layout))


@rule("copy_")
def _copy(op: Op, input: Tensor, src: Any, non_blocking: bool = False) -> Tensor:
    if not isinstance(input, SparseTensor):
        return input.copy_(src.to_dense())
    if not isinstance(src, SparseTensor) or src.shape != input.shape:
        raise RuntimeError(f"copy_: a sparse tensor needs a sparse source of its shape, {list(input.shape)}")
    return input._become(in_layout(src, input.layout).to(input.device, input.dtype, copy=True))


@rule("requires_grad_")
def _requires_grad(op: Op, input: SparseTensor, requires_grad: bool = True) -> Tensor:
    input.requires_grad = requires_grad
    return input


@rule("detach_")
def _detach(op: Op, input: SparseTensor) -> Tensor:
    input._entries, input._keeps_grad = input.values().detach(), False
    return input


def _dense_only(op: Op, *roots: Any) -> None:
    if pytree.leaves(roots, SparseTensor):
        raise unsupported(f"Starting {op.__name__}() at a result")


@rule("grad")
def _grad(op: Op, outputs: Any, inputs: Any, grad_outputs: Any = None, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    _dense_only(op, outputs, grad_outputs)
    inputs = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    grads = op(outputs, _values_in(inputs), grad_outputs, *args, **kwargs)
    return tuple(
        x._as_gradient(grad) if isinstance(x, SparseTensor) and grad is not None else grad
        for x, grad in zip(inputs, grads)
    )


@rule("backward")
def _backward(op: Op, *args: Any, inputs: Any = None, **kwargs: Any) -> None:
    _dense_only(op, args, kwargs)
    op(*args, inputs=_values_in(inputs), **kwargs)
