"""Tensors that share memory: making views, and keeping histories right when one is written in place."""

from __future__ import annotations

import math
from collections.abc import Callable

from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Lookup
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.engine.grad_mode import enable_grad, mode
from gradpy.engine.graph import Edge, Leaf
from gradpy.ops.base import Tensor, allocate, backend_of, wrap
from gradpy.ops.record import Rule, history, record, tracked


def alias(x: Tensor, layout: Layout) -> Tensor:
    """A view of `x`, which the caller must record."""
    view = wrap(Array(x._array.storage, layout))
    if mode.enabled and not x._unlinked:
        view._base = base = x if x._base is None else x._base
        view._base_edge = base._edge
    else:
        view._unlinked = True
        view._hides_history = x._edge is not None or x._hides_history
    if not x._counts_writes:
        view._counts_writes = False
    return view


def root(x: Tensor) -> Tensor:
    """The tensor that `x` is a view of, or else `x`."""
    return x if x._base is None else x._base


def standalone(view: Tensor) -> Tensor:
    """Cut a view's ties to its base, which is an op's temporary or no longer its root."""
    view._base = view._base_edge = None
    view._unlinked = view._hides_history = False
    return view


def view_by(op: str, x: Tensor, change: Callable[[Layout], Layout]) -> Tensor:
    """The view that `change` makes of the layout of `x`. It may leave elements out or repeat them."""
    layout = x._array.layout
    return record(op, alias(x, change(layout)), (x, _unview, change, layout))


def _unview(grad: Tensor, change: Callable[[Layout], Layout], layout: Layout) -> Tensor:
    whole = contiguous(layout.dtype, layout.shape)
    return relayout(grad, change(whole), whole)


def relayout(x: Tensor, source: Layout, target: Layout) -> Tensor:
    """Add `x` into zeroed memory through one layout, and read that memory through another.

    This is the gradient of any view, and its own gradient is the same with the layouts swapped.
    """
    backend, dtype = backend_of(x), x.dtype
    start = min(source.offset, target.offset)
    written, read = (Layout(dtype, each.shape, each.strides, each.offset - start) for each in (source, target))
    memory = backend.empty(contiguous(dtype, (max(written.end, read.end),)))
    overlaps = written.may_overlap
    if overlaps or written.numel < memory.layout.numel:
        backend.pointwise(COPY, dtype, [memory], [dtypes.wrap_scalar(0, dtype)])
    if overlaps:
        _add_into(memory, written, x._array)
    else:
        backend.pointwise(COPY, dtype, [Array(memory.storage, written)], [x._array])
    return record("as_strided", wrap(Array(memory.storage, read)), (x, relayout, target, source))


def _add_into(memory: Array, layout: Layout, values: Array) -> None:
    """Add `values` to flat memory through a layout that overlaps itself. A scatter walks the dimensions
    that its index spans in order, so the index spans only those along which elements can meet."""
    backend, meeting = memory.storage.backend, _meeting_dims(layout)
    shape = tuple(size if dim in meeting else 1 for dim, size in enumerate(layout.shape))
    apart = tuple(0 if dim in meeting else stride for dim, stride in enumerate(layout.strides))
    addresses = backend.empty(contiguous(dtypes.int32, shape))
    positions = Array(memory.storage, layout._replace(dtype=dtypes.position, shape=shape))
    backend.pointwise(COPY, dtypes.int32, [addresses], [positions])
    lookup = Lookup("view", Layout(layout.dtype, layout.shape, apart), ((memory.layout.numel, 1),), False)
    backend.scatter(memory, lookup, [Array(addresses.storage, addresses.layout.expand(layout.shape))], values, True)


def _meeting_dims(layout: Layout) -> list[int]:
    """The dimensions in which two elements with one address may differ."""
    strides, reach = layout.strides, [(size - 1) * stride for size, stride in zip(layout.shape, layout.strides)]
    dims = [dim for dim in layout.memory_order() if layout.shape[dim] > 1]
    while strides[dims[0]] > sum(reach[dim] for dim in dims[1:]):  # one step clears all the others
        del dims[0]
    while 0 < reach[dims[-1]] < math.gcd(*(strides[dim] for dim in dims[:-1])):  # it fits between their steps
        del dims[-1]
    return dims


def follow_base(view: Tensor) -> None:
    """Replace the history of a view whose base has been written in place."""
    base = view._base
    assert base is not None
    view._base_edge = base._edge
    if base._edge and base._array.storage is view._array.storage:  # unless it was detached or given new `.data`
        with enable_grad():
            fresh = record("as_strided", wrap(view._array), (base, relayout, view._array.layout, base._array.layout))
        _set_history(view, fresh._edge)


def check_writable(op: str, target: Tensor, *sources: object) -> None:
    """Refuse an in-place op whose result or gradient would be wrong. Call it before writing."""
    if (storage := target._array.storage).loan:
        storage.loan.settle(storage)
    if target._array.layout.is_broadcast:
        raise RuntimeError(
            f"{op}: more than one element of the written-to tensor refers to a single memory location. "
            "clone() it first."
        )
    if not mode.enabled or not (target._hides_history or tracked(target, *sources)):
        return
    _check_no_leaf(op, target)
    if target._unlinked:
        raise RuntimeError(
            f"{op}: a view that was made under no_grad or by a custom Function cannot be written in place "
            "while gradients are recorded. clone() it first."
        )
    if root(target)._array.layout.may_overlap:
        raise RuntimeError(f"{op}: cannot differentiate a write to memory that overlaps itself. clone() it first.")


def _check_no_leaf(op: str, target: Tensor) -> None:
    base = root(target)
    if base._edge and isinstance(base._edge[0], Leaf):
        which = "a leaf Variable" if base is target else "a view of a leaf Variable"
        raise RuntimeError(f"{op}: {which} that requires grad is being used in an in-place operation.")


def become(op: str, target: Tensor, view: Callable[[Tensor], Tensor]) -> Tensor:
    """Turn `target` into `view(target)`, another arrangement of all its elements."""
    if mode.enabled:
        _check_no_leaf(op, target)
    with enable_grad():  # even under no_grad, a history must lead from the new shape to the old
        result = view(target)
    if target.grad_fn:
        _set_history(target, result._edge)
    target.data = result
    return target


def count_write(target: Tensor) -> None:
    if target._counts_writes:
        target._array.storage.version += 1


def record_write(op: str, target: Tensor, *rules: Rule) -> Tensor:
    """Record an op that has written into `target`. In the rules, `target` stands for its old history."""
    count_write(target)
    if mode.enabled:
        rebase(target, record(op, wrap(target._array), *rules))
    return target


def rebase(target: Tensor, result: Tensor) -> None:
    """Make the history of `result` that of `target`, which now holds its values."""
    base = target._base
    if base is None or base._array.storage is not target._array.storage:
        if result._edge:
            _set_history(target, result._edge)
    elif base._edge or result._edge:
        part, whole = target._array.layout, base._array.layout
        rules = (base, _outside, part, whole), (result, relayout, whole, part)
        _set_history(base, record("copy_slices", wrap(base._array), *rules)._edge)
        history(target)


def _outside(grad: Tensor, part: Layout, whole: Layout) -> Tensor:
    """`grad` of a whole tensor, with zeros in a part that was overwritten."""
    memory = allocate(backend_of(grad), grad.dtype, (whole.end - whole.offset,))
    kept, lost = (each._replace(offset=each.offset - whole.offset) for each in (whole, part))
    view_by("as_strided", memory, lambda _: kept).copy_(grad)
    view_by("as_strided", memory, lambda _: lost).zero_()
    return view_by("as_strided", memory, lambda _: kept)


def _set_history(tensor: Tensor, edge: Edge | None) -> None:
    old, tensor._edge = tensor._edge, edge
    if old and edge and old[0].keepers and not isinstance(old[0], Leaf):  # retain_grad follows the tensor
        keeper = old[0].keepers.get(old[1])
        if keeper and keeper() is tensor:
            del old[0].keepers[old[1]]
            edge[0].keep_in(edge[1], tensor)
