"""Lets hooks see and change the gradients that pass through one call of a module."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.autograd import Function
from gradpy.nn.modules.global_hooks import everywhere
from gradpy.ops.creation import zeros

if TYPE_CHECKING:
    from gradpy.nn.modules.hooks import Hookable

Gradients = tuple[Tensor | None, ...]


class BackwardHook(Function):
    """Copies tensors, and passes their gradients through `change`. Copies, unlike views, can be written in place."""

    @staticmethod
    def forward(ctx: Any, change: Callable[[Gradients], Gradients], *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.change = change
        ctx.set_materialize_grads(False)
        return tuple(each.clone() for each in tensors)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Gradients:
        return None, *ctx.change(grads)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> Gradients:
        return tangents[1:]


def _tap(values: Sequence[Any], change: Callable[[Gradients], Gradients]) -> tuple[Any, ...]:
    """`values`, such that `change` gets a gradient for each, or None where there is none."""
    places, count = [i for i, each in enumerate(values) if tracked(each)], len(values)
    if not places:
        return tuple(values)

    def change_tracked(grads: Gradients) -> Gradients:
        changed = change(tuple(map(dict(zip(places, grads)).get, range(count))))
        return tuple(changed[i] for i in places)

    copies = dict(zip(places, BackwardHook.apply(change_tracked, *(values[i] for i in places))))
    return tuple(copies.get(i, each) for i, each in enumerate(values))


def _blank(value: object) -> Callable[[], Tensor | None]:
    """Makes the gradient of an argument that got none, without keeping the argument alive."""
    if isinstance(value, Tensor):
        return partial(zeros, value.shape, dtype=value.dtype, device=value.device)
    return lambda: None


class _Relay:
    """Carries the gradients of the outputs to the moment when those of the inputs are known."""

    def __init__(self, module: Hookable, args: Sequence[Any]) -> None:
        self.module, self.reaches_inputs = module, tracked(*args)
        self.blanks = [_blank(each) for each in args]
        self.pre_hooks = [*everywhere.backward_pre.values(), *module._backward_pre_hooks.values()]
        self.hooks = [*everywhere.backward.values(), *module._backward_hooks.values()]
        self.grad_output: Gradients | None = None

    def at_outputs(self, grads: Gradients) -> Gradients:
        grads = self.grad_output = self._run(self.pre_hooks, grads)
        if not self.reaches_inputs:
            changed = self._run(self.hooks, (None,) * len(self.blanks), grads)
            if any(each is not None for each in changed):
                raise RuntimeError("a backward hook returned a gradient, but no input of its module requires one")
        return grads

    def at_inputs(self, grads: Gradients) -> Gradients:
        grad_output, self.grad_output = self.grad_output, None
        if grad_output is None:
            return grads
        grads = tuple(blank() if grad is None else grad for grad, blank in zip(grads, self.blanks))
        return self._run(self.hooks, grads, grad_output)

    def _run(self, hooks: list[Callable[..., Any]], grads: Gradients, *others: Gradients) -> Gradients:
        for hook in hooks:
            changed = hook(self.module, grads, *others)
            if changed is None:
                continue
            if not isinstance(changed, tuple | list) or len(changed) != len(grads):
                raise RuntimeError(f"a backward hook must return None or a tuple of {len(grads)} gradients")
            grads = tuple(changed)
        return grads


class Watch:
    """The two ends of one call. `forward` takes `args`, and what it returns goes through `finish`."""

    def __init__(self, module: Hookable, args: tuple[Any, ...]) -> None:
        self.relay = _Relay(module, args)
        self.args = _tap(args, self.relay.at_inputs) if self.relay.hooks else args
        self.copies = [(x, copy, copy.grad_fn) for x, copy in zip(args, self.args) if copy is not x]

    def finish(self, output: Any) -> Any:
        outputs = output if isinstance(output, tuple) else (output,)
        tapped = _tap(outputs, self.relay.at_outputs)
        for original, copy, history in self.copies:
            if copy.grad_fn is not history:  # the module meant to overwrite its input
                original.copy_(next((new for old, new in zip(outputs, tapped) if old is copy), copy))
        if not isinstance(output, tuple | Tensor):
            warnings.warn(f"backward hooks need a Tensor or a tuple, got {type(output).__name__}", stacklevel=4)
        if not isinstance(output, tuple):
            return tapped[0]
        return type(output)(*tapped) if hasattr(output, "_fields") else tapped
