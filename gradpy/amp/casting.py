"""The state of autocast, which the seam asks to cast each op's arguments."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

from gradpy._tensor import Tensor
from gradpy.amp import policies
from gradpy.core import dtypes
from gradpy.engine import repeat
from gradpy.engine.grad_mode import mode
from gradpy.primitives import placement


@dataclass(frozen=True)
class Casting:
    """The lower precision on each kind of device, or None where autocast is off."""

    gpu: dtypes.dtype | None
    cpu: dtypes.dtype | None
    # The cast weights. The blocks inside the outermost share them, and a compiled function does not depend on them.
    cache: dict[Any, Any] | None = dataclasses.field(compare=False)
    # The kinds of device on which an inner block has switched it off, with the dtype to resume in.
    paused: frozenset[tuple[str, dtypes.dtype]] = frozenset()

    def without_cache(self) -> Casting:
        return dataclasses.replace(self, cache=None)

    def cast(self, op: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if op == "div" and args and not isinstance(args[0], Tensor):  # `1 / x`
            op = "reciprocal"
        if (op not in policies.ON_GPU and op not in policies.ON_CPU) or kwargs.get("out") is not None:
            return args, kwargs
        given = [each for value in (*args, *kwargs.values()) for each in _tensors_in(value)]
        on_gpu = any(each.is_cuda for each in given)  # tensors on cpu go to the others
        lower, policy = (self.gpu, policies.ON_GPU.get(op)) if on_gpu else (self.cpu, policies.ON_CPU.get(op))
        if not (lower and policy and given):
            return args, kwargs
        narrow = policy == "lower" or (policy == "widest" and all(x.dtype is lower for x in given if is_castable(x)))
        dtype = lower if narrow else dtypes.float32

        def convert(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(convert, value))
            return self._to(value, dtype) if isinstance(value, Tensor) and is_castable(value) else value

        return convert(args), {name: convert(each) for name, each in kwargs.items()}

    def _to(self, x: Tensor, dtype: dtypes.dtype) -> Tensor:
        is_weight = x.dtype is dtypes.float32 and x._edge is not None and x._edge[0] is x._leaf
        if self.cache is None or not is_weight or dtype is dtypes.float32:
            return placement.cast(x, dtype)
        # A copy is out of date after a step, useless for `backward` if made under `no_grad`, and unseen by a capture.
        key, validity = (x._leaf, dtype), (x._array, x._counter.version, mode.enabled, repeat.current.capture)
        if self.cache.get(key, (None,))[0] != validity:
            self.cache[key] = validity, placement.cast(x, dtype)
        return self.cache[key][1]


def _tensors_in(value: Any) -> list[Tensor]:
    return [each for each in (value if type(value) in (list, tuple) else (value,)) if isinstance(each, Tensor)]


def is_castable(x: Tensor) -> bool:
    return x.dtype._compute is dtypes.float32 and not x.is_meta
