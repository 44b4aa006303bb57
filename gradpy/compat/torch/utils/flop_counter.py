"""Counts the arithmetic of products, convolutions and attention, forward and backward."""

from __future__ import annotations

import contextlib
import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, Self

from gradpy import accelerator
from gradpy.backends import registry
from gradpy.backends.array import Array
from gradpy.backends.cpu import CPU
from gradpy.backends.meta import META
from gradpy.nn import Module
from gradpy.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from gradpy.utils.tables import laid_out

__all__ = ["FlopCounterMode"]


def _matmul(a: Array, b: Array, bias: Array | None, out: Array) -> int:
    return 2 * out.layout.numel * a.layout.shape[-1]


def _conv(which: str, x: Array, w: Array, y: Array, *rest: object) -> int:
    return 2 * y.layout.numel * math.prod(w.layout.shape[1:])


def _attend(settings: object, query: Array, key: Array, value: Array, *rest: object) -> int:
    scores = math.prod(query.layout.shape[:-1]) * key.layout.shape[-2]
    return 2 * scores * (query.layout.shape[-1] + value.layout.shape[-1])


def _attend_grad(settings: object, query: Array, key: Array, value: Array, *rest: object) -> int:
    return 2 * _attend(settings, query, key, value) + _attend(settings, query, key, key) // 2  # with the scores again


_FORMULAS: dict[str, Callable[..., int]] = {
    "matmul": _matmul, "conv": _conv, "attend": _attend, "attend_grad": _attend_grad,
}  # fmt: skip


class FlopCounterMode:
    """Counts in a `with` block, in all and for the forward pass of each module. A multiply-add is two operations."""

    def __init__(
        self, mods: object = None, depth: int = 2, display: bool = True, custom_mapping: object = None
    ) -> None:
        if custom_mapping:
            raise NotImplementedError("FlopCounterMode: custom_mapping is not supported")
        self.depth, self.display = depth, display
        self.flop_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def __enter__(self) -> Self:
        self.flop_counts.clear()
        self._names: dict[Module, str] = {}
        self._open = ["Global"]
        self._undo = undo = contextlib.ExitStack()
        undo.enter_context(register_module_forward_pre_hook(self._enter))
        undo.enter_context(register_module_forward_hook(lambda *_: self._open.__delitem__(-1), always_call=True))
        for backend in CPU, META, *([registry.gpu_backend()] if accelerator.is_available() else []):
            for name in filter(functools.partial(hasattr, backend), _FORMULAS):
                setattr(backend, name, functools.partial(self._count, name, getattr(backend, name)))
                undo.callback(vars(backend).pop, name, None)
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()
        if self.display:
            print(self.get_table())

    def _enter(self, module: Module, args: object) -> None:
        if module not in self._names:
            self._names.update({each: name for name, each in module.named_modules(prefix=type(module).__name__)})
        self._open.append(self._names[module])

    def _count(self, name: str, method: Callable[..., None], *args: Any) -> None:
        for each in set(self._open):
            self.flop_counts[each][name] += _FORMULAS[name](*args)
        method(*args)

    def get_total_flops(self) -> int:
        """Return the count for the whole block."""
        return self.flop_counts["Global"].total()

    def get_flop_counts(self) -> dict[str, dict[str, int]]:
        """Return the counts by module, and then by kernel."""
        return {name: dict(counts) for name, counts in self.flop_counts.items()}

    def get_table(self, depth: int | None = None) -> str:
        """Return the counts of the modules down to `depth` as text."""
        shown = sorted(
            name for name in self.flop_counts if name != "Global" and name.count(".") < (depth or self.depth)
        )
        rows = [[name, f"{self.flop_counts[name].total():,}"] for name in shown]
        return laid_out([["Module", "FLOP"], *rows], "<>", [f"Total: {self.get_total_flops():,}"])
