"""Averages a module's gradients over the ranks when a backward pass ends."""

from __future__ import annotations

import functools
import itertools
import weakref
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.distributed import arrays
from gradpy.distributed.collectives import all_reduce
from gradpy.distributed.groups import ProcessGroup
from gradpy.distributed.options import ReduceOp
from gradpy.engine.graph import Node
from gradpy.engine.walk import after_backward
from gradpy.nn.modules.module import Module
from gradpy.nn.parallel.buckets import exchange
from gradpy.ops.creation import zeros_like

_numbers = itertools.count()


class Reducer:
    __slots__ = ("__weakref__", "_bucket_bytes", "_due", "_group", "_hooked", "_module", "_number")

    def __init__(self, module: Module, group: ProcessGroup, bucket_bytes: float) -> None:
        self._module, self._group, self._bucket_bytes = module, group, bucket_bytes
        self._number = next(_numbers)  # so that several models take turns in the same order on every rank
        self._hooked: weakref.WeakSet[Node] = weakref.WeakSet()
        self._due = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Reducer, (self._module, self._group, self._bucket_bytes)  # a copy hooks its own parameters

    def expect(self, outputs: Iterable[Tensor]) -> None:
        """Average after each backward pass through `outputs`, and after the next one that reaches a parameter.

        The outputs alone would miss a loss that the module stores, and the parameters alone a rank that used none.
        """
        self._due = True
        for each in self._module.parameters():  # anew, as one may have been unfrozen
            if each.requires_grad and each._leaf and each._leaf not in self._hooked:
                self._hooked.add(each._leaf)
                each.register_hook(functools.partial(_parameter_reached, weakref.ref(self)))
        for output in outputs:
            if output.grad_fn:
                output.register_hook(self._schedule)

    def prepare_for_backward(self, outputs: Iterable[Tensor]) -> None:
        """PyTorch's name for `expect`, which is also called in a job of one rank."""
        if self._group.size() > 1:
            self.expect(outputs)

    def _rebuild_buckets(self) -> bool:
        """Buckets are made anew for each pass, so there are none to rebuild."""
        return False

    def skip(self) -> None:
        self._due = False

    def _schedule(self, grad: Tensor) -> None:
        after_backward(self._average, self._number)

    def _average(self) -> None:
        self._due = False
        parameters = list(self._module.parameters())
        # A parameter that no rank has used keeps None, so the optimizer leaves it alone, as in one process.
        trained = zlib.crc32(bytes(each.requires_grad for each in parameters))
        used = np.array([each.requires_grad and each.grad is not None for each in parameters], bool)
        call = f"backward through DistributedDataParallel (unfrozen set {trained:08x})"
        chosen = list(itertools.compress(parameters, arrays.reduced(self._group, call, used, ReduceOp.MAX)))
        grads = [_writable_grad(each) for each in chosen]
        exchange(grads, self._bucket_bytes, functools.partial(all_reduce, op=ReduceOp.AVG, group=self._group))
        for each, mean in zip(chosen, grads):
            own = each.grad
            each.grad = mean + (own - own.detach()) if own is not None and own.requires_grad else mean


def _writable_grad(parameter: Tensor) -> Tensor:
    if parameter.grad is None:
        return zeros_like(parameter)
    # After `create_graph`, the gradient's own history may have saved it.
    return parameter.grad.detach().clone() if parameter.grad.requires_grad else parameter.grad


def _parameter_reached(owner: weakref.ref[Reducer], grad: Tensor) -> None:
    """Holds its reducer weakly: a module that outlives its wrapper trains alone."""
    if (reducer := owner()) and reducer._due:
        reducer._schedule(grad)
