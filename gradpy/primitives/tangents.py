"""Forward mode: a tangent for each tensor that depends on a dual one.

A tangent belongs to a block of memory, so a view has the same view of it, and a write through one reaches the others.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked, wrap
from gradpy.backends.array import SharedCounter, Storage, WriteCounter
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout, contiguous
from gradpy.engine.transforms import count_as_live, outside
from gradpy.primitives import placement
from gradpy.primitives.as_strided import strided_view
from gradpy.primitives.bind import Primitive, alias, backend_of, bind
from gradpy.primitives.copy import copied
from gradpy.primitives.jvps import by_fallback, by_transposing, or_zeros, same
from gradpy.primitives.pairs import as_pairs
from gradpy.primitives.record import unchanged
from gradpy.primitives.relayout import relayout


class _Entry(NamedTuple):
    storage: weakref.ref[Storage]
    layout: Layout  # the part of the storage that the tangent covers. Elsewhere it is zero.
    tangent: Tensor


class Tangents:
    """One level of forward mode."""

    def __init__(self) -> None:
        self._entries: weakref.WeakKeyDictionary[WriteCounter, _Entry] = weakref.WeakKeyDictionary()
        count_as_live(self)

    def _entry(self, x: Any) -> _Entry | None:
        entry = self._entries.get(x._counter) if isinstance(x, Tensor) and x.dtype._inexact else None
        return entry if entry and entry.storage() is x._array.storage else None  # unless it has new `.data`

    def has(self, x: Tensor) -> bool:
        return self._entry(x) is not None

    def of(self, x: Any) -> Tensor | None:
        if not (entry := self._entry(x)):
            return None
        (_, whole, tangent), part = entry, x._array.layout
        if part == whole:
            return tangent
        own, inside = tangent._array.layout, whole.offset <= part.offset and part.end <= whole.end
        if inside and own.fields[:3] == whole.fields[:3] and part.dtype is whole.dtype:
            return strided_view(tangent, part.replace(offset=part.offset - whole.offset + own.offset))
        return _seen_as(tangent, whole, part)

    def set(self, x: Tensor, tangent: Tensor | None) -> None:
        """For a tensor that has no views yet."""
        if tangent is None or not x.dtype._inexact:
            return
        layout = x._array.layout
        tangent = placement.move(tangent, backend_of(x))
        if tangent._array.layout.fields[:3] != (wanted := layout.fresh(x.dtype)).fields[:3]:
            tangent = copied("clone", tangent, wanted)
        self._entries[x._counter] = _Entry(weakref.ref(x._array.storage), layout, tangent)

    def write(self, target: Tensor, tangent: Tensor | None) -> None:
        """Replace the part that `target` covers. The old tangent stays as it is, for whoever else holds it."""
        entry, storage, part = self._entry(target), target._array.storage, target._array.layout
        if not entry or entry.layout == part:
            self._entries.pop(target._counter, None)
            return self.set(target, tangent)
        tangent, part = or_zeros(tangent, target), part.as_real()
        if target.dtype.is_complex:
            tangent = as_pairs(tangent.to(target.dtype).expand(target.shape))
        whole = contiguous(part.dtype, (storage.nbytes // part.dtype.itemsize,))
        merged = _seen_as(entry.tangent, entry.layout, whole).clone()
        strided_view(merged, part).copy_(tangent)
        self._entries[target._counter] = _Entry(entry.storage, whole, merged)

    def can_follow(self, primitive: Primitive) -> bool:
        return primitive.jvp is not by_fallback and bool(primitive.jvp or primitive.always_vjp)

    def follow(self, primitive: Primitive, op: str, result: Any, args: Sequence[Any]) -> None:
        if primitive.make is alias or not primitive.vjp:
            return
        main = [result] if isinstance(result, Tensor) else list(result[: len(result) - primitive.auxiliary])
        if not main[0].dtype._inexact:
            return
        if primitive.jvp:
            found = primitive.jvp(result, self.of, *args)
        else:
            found = by_transposing(main, self.of, primitive.vjp(result, *args))
        for each, tangent in zip(main, found if isinstance(found, list) else [found]):
            self.set(each, tangent if primitive.make else self._unshared(tangent, args))

    def follow_write(self, primitive: Primitive, op: str, target: Tensor, args: Sequence[Any]) -> None:
        if target.dtype._inexact:
            assert primitive.jvp
            result = target.clone() if tracked(target, *args) else target  # a later write must not spoil what is saved
            self.write(target, self._unshared(primitive.jvp(result, self.of, *args), args))

    def _unshared(self, tangent: Tensor | None, args: Sequence[Any]) -> Tensor | None:
        """A rule may pass on an argument's tangent, but whoever is handed the result's may write it."""
        theirs = (entry.tangent._array.storage for entry in map(self._entry, args) if entry)
        return tangent.clone() if tangent is not None and tangent._array.storage in theirs else tangent

    def dual(self, primal: Tensor, tangent: Tensor | None) -> Tensor:
        """A tensor over the memory of `primal`, with this tangent in place of any that it has."""
        with outside(self):
            result = bind(TWIN, "alias", backend_of(primal), primal)
            self.set(result, tangent)
        return result

    def clear(self) -> None:
        self._entries.clear()  # a tangent's history may hold its own key


def _seen_as(tangent: Tensor, whole: Layout, part: Layout) -> Tensor:
    found = relayout(tangent, whole, part)
    if not whole.may_overlap:
        return found
    return found / relayout(tangent.new_ones(whole.shape), whole, part).abs().clamp(min=1)


def _twin(backend: Backend, layout: Layout, x: Tensor) -> Tensor:
    result = wrap(x._array)
    result._counter, result._unlinked = SharedCounter(x._counter), x.requires_grad
    return result


TWIN = Primitive("twin", shape=lambda x: x._array.layout, make=_twin, vjp=lambda result, x: [(x, unchanged)], jvp=same)
