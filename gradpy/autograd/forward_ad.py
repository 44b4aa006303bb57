"""Forward mode: a dual tensor carries a tangent, and each op gives its result one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy.engine.transforms import current, outside
from gradpy.primitives.tangents import Tangents

__all__ = ["UnpackedDualTensor", "dual_level", "enter_dual_level", "exit_dual_level", "make_dual", "unpack_dual"]


class UnpackedDualTensor(NamedTuple):
    """A tensor's value and its tangent."""

    primal: Tensor
    tangent: Tensor | None


def enter_dual_level() -> int:
    """Begin a level of forward mode, and return its number. Levels nest, for higher derivatives."""
    current.followers += (Tangents(),)
    return len(current.followers) - 1


def exit_dual_level(*, level: int | None = None) -> None:
    """End the innermost level, and drop its tangents."""
    if level not in (None, len(current.followers) - 1):
        raise RuntimeError("Trying to exit a forward AD level that was not the last one that was created")
    _level(None).clear()
    current.followers = current.followers[:-1]


@contextmanager
def dual_level() -> Iterator[int]:
    """A `with` block in which `make_dual` works."""
    level = enter_dual_level()
    try:
        yield level
    finally:
        exit_dual_level(level=level)


def _level(number: int | None) -> Tangents:
    found = current.followers[-1:] if number is None else current.followers[max(number, 0) : number + 1]
    if not found or not isinstance(found[0], Tangents):
        raise RuntimeError("there is no such level of forward mode: make dual tensors inside `with dual_level():`")
    return found[0]


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """Return a tensor with the memory of `tensor` that carries `tangent`."""
    tangents = _level(level)
    for name, each in ("primal", tensor), ("tangent", tangent):
        if not isinstance(each, Tensor):
            raise TypeError(f"make_dual: the {name} must be a Tensor, got {type(each).__name__}")
        if not each.dtype._inexact:
            raise ValueError(f"Expected {name} to be floating point or complex, but got: {each.dtype}")
        if tangents.has(each):
            raise RuntimeError(f"make_dual: the {name} already has a tangent at this level")
    if tangent.shape != tensor.shape:
        raise RuntimeError(f"make_dual: the tangent has shape {list(tangent.shape)}, not {list(tensor.shape)}")
    # Elements that share an address could not have tangents of their own.
    return tangents.dual(tensor.clone() if tensor._array.layout.may_overlap else tensor, tangent)


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """Return a tensor without its tangent, and the tangent or None."""
    if not current.followers or not (tangents := _level(level)).has(tensor):
        return UnpackedDualTensor(tensor, None)
    with outside(tangents):
        tangent = tangents.of(tensor)
    return UnpackedDualTensor(tangents.dual(tensor, None), tangent)
