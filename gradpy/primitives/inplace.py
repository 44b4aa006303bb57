"""Applies a primitive in place, and keeps the histories of the tensors that share that memory right."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history, root, tracked, wrap
from gradpy.backends.batched import samples_of, widen
from gradpy.core.layout import Layout
from gradpy.engine.grad_mode import enable_grad, mode
from gradpy.engine.graph import Edge, Leaf
from gradpy.engine.transforms import Follower, current, followers_of, live, outside
from gradpy.primitives.bind import Primitive, with_levels_of
from gradpy.primitives.pairs import as_pairs, from_pairs
from gradpy.primitives.record import Rule, record
from gradpy.primitives.relayout import relayout
from gradpy.primitives.view import view_by


def bind_(primitive: Primitive, op: str, target: Tensor, *args: Any) -> Tensor:
    """Like `bind`, but the result goes into `target`. In the gradient's rules, that stands for its old history."""
    if not live:
        return _written(primitive, op, target, args)
    if current.tracer:
        return current.tracer.bind_(primitive, op, target, args)
    make_room(op, target, args)
    if not (followers := followers_of((target, *args))):
        return _written(primitive, op, target, args)
    kept = [x.clone() if isinstance(x, Tensor) and x._array.overlaps(target._array) else x for x in args]
    _written(primitive, op, target, args)
    show_write(followers, primitive, op, target, kept)
    return target


def _written(primitive: Primitive, op: str, target: Tensor, args: Sequence[Any]) -> Tensor:
    array = target._array
    if array.layout.is_broadcast:
        raise _repeated(op)
    if array.storage.loan:
        array.storage.loan.settle(array.storage)
    assert primitive.forward and primitive.vjp
    if not (mode.enabled and (target._hides_history or tracked(target, *args))):
        primitive.forward(array.storage.backend, array, *args)
        count_write(target)
        return target
    check_differentiable(op, target)
    result = target._detached()
    rules = _spared(cast(Sequence[Rule], primitive.vjp(result, *args)), result)
    if target._base is None and not any(rule[0] is target for rule in rules):  # a view's base gets this rule below
        rules.append((target, _zeros))
    primitive.forward(array.storage.backend, array, *args)
    count_write(target)
    record(op.rstrip("_"), result, rules)
    rebase(target, result)
    return target


def _repeated(op: str) -> RuntimeError:
    return RuntimeError(
        f"{op}: more than one element of the written-to tensor refers to a single memory location. clone() it first."
    )


def show_write(
    followers: Sequence[Follower], primitive: Primitive, op: str, target: Tensor, args: Sequence[Any]
) -> None:
    for follower in followers:
        with outside(follower):
            follower.follow_write(primitive, op, target, args)


def make_room(op: str, target: Tensor, sources: Sequence[Any]) -> None:
    """Under `vmap`, see that each sample has memory of its own to write."""
    storage = target._array.storage
    if (backend := with_levels_of(sources, storage.backend)) is not storage.backend:
        widen(target._array, backend, op)
    memory, steps = samples_of(storage)
    if target.numel() and any(level.size > 1 and not step for level, step in steps.items()):
        raise _repeated(op)
    if memory.loan:
        memory.loan.settle(memory)


def _spared(rules: Sequence[Rule], result: Tensor) -> list[Rule]:
    """The rules, with copies of the saved tensors that the write is about to destroy."""
    saved = {id(x): x for rule in rules if tracked(rule[0]) for x in rule[2:] if isinstance(x, Tensor)}
    copies = {key: x.clone() for key, x in saved.items() if x is not result and x._array.overlaps(result._array)}
    return [(*rule[:2], *[copies.get(id(each), each) for each in rule[2:]]) for rule in rules]


def _zeros(grad: Tensor) -> Tensor:
    return grad.new_zeros(grad.shape)


def count_write(target: Tensor) -> None:
    target._counter.version += 1


def check_differentiable(op: str, target: Tensor) -> None:
    """Refuse a recorded write whose gradient would be wrong."""
    _check_no_leaf(op, target)
    if target._unlinked:
        raise RuntimeError(
            f"{op}: a view that was made under no_grad, by a custom Function or by a transform cannot be written in "
            "place while gradients are recorded. clone() it first."
        )
    if root(target)._array.layout.may_overlap:
        raise RuntimeError(f"{op}: cannot differentiate a write to memory that overlaps itself. clone() it first.")


def is_of_leaf(x: Tensor) -> bool:
    """Whether it is a leaf that requires a gradient, or a view of one."""
    edge = root(x)._edge
    return edge is not None and isinstance(edge[0], Leaf)


def _check_no_leaf(op: str, target: Tensor) -> None:
    if is_of_leaf(target):
        which = "a leaf Variable" if root(target) is target else "a view of a leaf Variable"
        raise RuntimeError(f"{op}: {which} that requires grad is being used in an in-place operation.")


def become(op: str, target: Tensor, view: Callable[[Tensor], Tensor]) -> Tensor:
    """Turn `target` into `view(target)`, another arrangement of all its elements."""
    if mode.enabled:
        _check_no_leaf(op, target)
    with enable_grad():  # even under no_grad, a history must lead from the new shape to the old
        result = view(target)
    if target.grad_fn:
        _set_history(target, result._edge)
    target._set_array(result._array)
    return target


def rebase(target: Tensor, result: Tensor) -> None:
    """Make the history of `result` that of `target`, which now holds its values."""
    base = target._base
    if base is None or base._array.storage is not target._array.storage:
        if result._edge:
            _set_history(target, result._edge)
    elif base._edge or result._edge:
        part, whole = target._array.layout, base._array.layout
        written = wrap(base._array)
        record("copy_slices", written, [(base, _outside, part, whole), (result, relayout, whole, part)])
        _set_history(base, written._edge)
        history(target)


def _outside(grad: Tensor, part: Layout, whole: Layout) -> Tensor:
    """`grad` of a whole tensor, with zeros in a part that was overwritten."""
    if whole.dtype.is_complex:
        return from_pairs(_outside(as_pairs(grad), part, whole.as_real()))
    part = part.as_real()
    memory = grad.new_empty(whole.end - whole.offset)
    kept, lost = (each.replace(offset=each.offset - whole.offset) for each in (whole, part))
    view_by("as_strided", memory, lambda _: kept).copy_(grad)
    view_by("as_strided", memory, lambda _: lost).zero_()
    return view_by("as_strided", memory, lambda _: kept)


def _follow_base(view: Tensor) -> None:
    """Replace the history of a view whose base has been written in place."""
    base = view._base
    assert base is not None
    view._base_edge = base._edge
    if base._edge and base._array.storage is view._array.storage:  # unless it was detached or given new `.data`
        fresh = wrap(view._array)
        record("as_strided", fresh, [(base, relayout, view._array.layout, base._array.layout)])
        _set_history(view, fresh._edge)


def _set_history(tensor: Tensor, edge: Edge | None) -> None:
    old, tensor._edge = tensor._edge, edge
    if old and edge and old[0].keepers and not isinstance(old[0], Leaf):  # retain_grad follows the tensor
        keeper = old[0].keepers.get(old[1])
        if keeper and keeper() is tensor:
            del old[0].keepers[old[1]]
            edge[0].keep_in(edge[1], tensor)


Tensor._follow_base = _follow_base
