"""`_foreach_add_` and its kin: one op over lists of tensors, as in hand-written optimizers and weight averages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor

_IN_PLACE_TOO = (
    "abs", "add", "addcdiv", "addcmul", "clamp_max", "clamp_min", "div", "exp", "lerp", "log", "mul", "neg", "pow",
    "reciprocal", "rsqrt", "sigmoid", "sign", "sqrt", "sub", "tanh",
)  # fmt: skip


def _for_each(name: str, method: str) -> Callable[..., Any]:
    def run(tensors: Sequence[Tensor], *args: Any, **kwargs: Any) -> Any:
        if name.startswith("addc") and len(args) == 3:
            *given, value = args
            args, kwargs = tuple(given), {"value": value.tolist() if isinstance(value, Tensor) else value}
        count = len(tensors)
        if any(isinstance(each, (list, tuple)) and len(each) != count for each in (*args, *kwargs.values())):
            raise RuntimeError(f"_foreach_{name}: every list must have {count} elements, as the first has")
        results = tuple(
            getattr(tensor, method)(*(_at(each, i) for each in args), **{k: _at(v, i) for k, v in kwargs.items()})
            for i, tensor in enumerate(tensors)
        )
        return tensors if name.endswith("_") else results

    run.__name__ = run.__qualname__ = f"_foreach_{name}"
    return run


def _at(argument: Any, index: int) -> Any:
    """A list has one value for each tensor. Anything else serves them all."""
    return argument[index] if isinstance(argument, (list, tuple)) else argument


_METHODS = {name + end: name + end for name in _IN_PLACE_TOO for end in ("", "_")}
_METHODS |= {name: name for name in ("copy_", "zero_", "norm", "maximum", "minimum")}
_METHODS |= {"maximum_": "clamp_min_", "minimum_": "clamp_max_"}

FUNCTIONS = {f"_foreach_{name}": _for_each(name, method) for name, method in _METHODS.items()}
