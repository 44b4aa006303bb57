"""Runs a function in float64 on cpu, where finite differences are accurate."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import device
from gradpy.ops.creation import default_float, empty_like

ADVICE = (
    "Finite differences run the function in float64 on cpu: pass every tensor that it uses as an input, "
    "and do not convert to float32 or 16 bits, or move to the GPU inside it."
)


def outputs_of(returned: Any) -> tuple[Any, ...]:
    return tuple(returned) if isinstance(returned, (tuple, list)) else (returned,)


def values_of(tensor: Tensor) -> np.ndarray:
    """A flat float64 copy, with two elements for a complex number."""
    return tensor.numpy(force=True).astype(complex if tensor.is_complex() else float).ravel().view(np.float64)


def shaped_like(tensor: Tensor, values: np.ndarray) -> np.ndarray:
    """The reverse."""
    return (values.view(complex) if tensor.is_complex() else values).reshape(tensor.shape)


def count_of(tensor: Tensor) -> int:
    return tensor.numel() * (1 + tensor.is_complex())


def held_by(value: Any, seen: set[int]) -> Iterator[Tensor]:
    """The tensors that a module, or a function through its variables, can be seen to use."""
    if id(value) in seen:
        return
    seen.add(id(value))
    inner: list[Any] = []
    if isinstance(value, Tensor):
        yield value
    elif inspect.ismethod(value):
        inner = [value.__self__, value.__func__]
    elif isinstance(value, functools.partial):
        inner = [value.func, *value.args, *value.keywords.values()]
    elif inspect.isfunction(value):
        named = [value.__globals__.get(name) for name in _names(value.__code__)]
        own = [each for each in named if not _is_imported(each, value)]
        inner = [*inspect.getclosurevars(value).nonlocals.values(), *own, *(value.__defaults__ or ())]
    elif isinstance(value, (list, tuple, dict)):
        inner = list(value.values() if isinstance(value, dict) else value)
    elif all(hasattr(type(value), name) for name in ("parameters", "buffers")):  # nn is a layer above this one
        inner = list(vars(value).values())
    for each in inner:
        yield from held_by(each, seen)


def _names(code: CodeType) -> list[str]:
    """The global names in a function, and in the comprehensions and functions inside it."""
    nested = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [*code.co_names, *(name for each in nested for name in _names(each))]


def _is_imported(value: Any, user: Any) -> bool:
    return inspect.isfunction(value) and value.__module__ != user.__module__


class Reference:
    """Calls `func(*inputs)` while its tensors, and those in `held`, hold float64 cpu copies of their values.

    The tensors themselves are lent out, so `func` may equally reach an input through a module or a closure.
    """

    def __init__(self, func: Callable[..., Any], inputs: Sequence[Any], held: Sequence[Tensor], eps: float) -> None:
        self.func, self.inputs, self.eps = func, inputs, eps
        self.copies = {each: _widened(each) for each in (*inputs, *held) if isinstance(each, Tensor)}

    def __call__(self) -> tuple[Any, ...]:
        originals = {each: each.data for each in self.copies}
        outer = default_float.set(dtypes.float64)
        try:
            for tensor, copy in self.copies.items():
                tensor.data = copy
            with device("cpu"):
                outputs = outputs_of(self.func(*self.inputs))
            return tuple(each.detach().clone() if isinstance(each, Tensor) else each for each in outputs)
        except RuntimeError as error:
            error.add_note(ADVICE)
            raise
        finally:
            default_float.reset(outer)
            for tensor, original in originals.items():
                tensor.data = original

    def slopes(self, input: Tensor, direction: np.ndarray, outputs: Sequence[int]) -> dict[int, np.ndarray]:
        """How fast those outputs change as `input` moves along `direction`, by central differences."""
        values = self.copies[input].numpy()
        start, sides = values.copy(), []
        for step in self.eps, -self.eps:
            values[...] = start + step * shaped_like(input, direction)
            sides.append(self())
        values[...] = start
        with np.errstate(all="ignore"):
            return {i: (values_of(sides[0][i]) - values_of(sides[1][i])) / (2 * self.eps) for i in outputs}


def _widened(tensor: Tensor) -> Tensor:
    dtype = dtypes.promote_types(tensor.dtype, dtypes.float64) if tensor.dtype._inexact else tensor.dtype
    return empty_like(tensor, dtype=dtype, device="cpu").copy_(tensor.detach().cpu())  # in the same memory order
