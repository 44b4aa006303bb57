"""Ops whose gradients their users write."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overrides
from gradpy._tensor.tensor import history
from gradpy.autograd import function_rules
from gradpy.backends.array import Array, SharedCounter
from gradpy.core.layout import contiguous
from gradpy.core.shapes import expands_to
from gradpy.engine.grad_mode import mode, no_grad
from gradpy.engine.graph import Edge, Node, Spec, recording
from gradpy.engine.transforms import current, followers_of, live
from gradpy.ops.sparse_tensor import SparseTensor
from gradpy.primitives.copy import filled
from gradpy.primitives.inplace import check_differentiable, count_write, rebase
from gradpy.primitives.saved import Packed, Saved, already_freed, save, unhooked

__all__ = ["Function", "FunctionCtx", "once_differentiable"]


class FunctionCtx:
    """Carries what `forward` saves to `backward`. Other values may be set on it as attributes."""

    _for_forward: Sequence[Tensor | None] = ()
    _in_jvp = False

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._to_save: Sequence[Tensor | None] = ()
        self._saved: list[Saved | Packed | None] | None = []
        self._dirty: Sequence[Tensor] = ()
        self._constant: Sequence[Tensor] = ()
        self._materialize = True
        self._node: Callable[[], Node | None] = lambda: None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors`. `backward` raises if one is overwritten in the meantime."""
        for each in tensors:
            if each is not None and not isinstance(each, Tensor):
                raise TypeError(f"save_for_backward can only save Tensors, got {type(each).__name__}")
        self._to_save = tensors
        self._sparse = [each for each in tensors if isinstance(each, SparseTensor)]  # kept alive for `_original`

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors` in `jvp`."""
        self._for_forward = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """The tensors given to `save_for_backward`."""
        if self._in_jvp:
            return tuple(self._for_forward)
        node = self._node()
        if node is None:
            return tuple(self._to_save)
        if self._saved is None:
            raise already_freed(node)
        return tuple(each and _original(each, node) for each in self._saved)

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that `forward` wrote in place. It must also return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare the outputs that have no gradient."""
        self._constant = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Choose whether `backward` gets zeros (the default) or None for an output that was not used."""
        self._materialize = value


class _FunctionNode(Node):
    def __init__(
        self,
        function: type[Function],
        ctx: FunctionCtx,
        args: Sequence[Any],
        edges: list[Edge | None],
        specs: list[Spec | None],
    ) -> None:
        super().__init__(function.__name__, edges, specs)
        self.function, self.ctx = function, ctx
        self.shapes = [each.shape if isinstance(each, Tensor) else None for each in args]
        self.aliases: list[Saved] = []  # outputs that share memory, whose history a write would outdate
        ctx._node = weakref.ref(self)

    def name(self) -> str:
        return f"{self.op}Backward"

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        for each in self.aliases:
            each.restore(self)
        given = [self._given(grad, spec) for grad, spec in zip(grads, self.specs)]
        results = _listed(self.function.backward(self.ctx, *given))
        count = len(self.edges)
        if len(results) < count or any(each is not None for each in results[count:]):
            raise RuntimeError(
                f"function {self.name()} returned an incorrect number of gradients: {len(results)}, not {count}"
            )
        for i, (result, shape, want) in enumerate(zip(results, self.shapes, wanted)):
            if result is None:
                continue
            if shape is None:
                raise RuntimeError(
                    f"function {self.name()} returned a gradient at position {i}, where forward took no Tensor"
                )
            if not isinstance(result, Tensor):
                raise TypeError(f"function {self.name()} must return Tensors or None, got {type(result).__name__}")
            if want and not expands_to(shape, result.shape):
                raise RuntimeError(
                    f"function {self.name()} returned an invalid gradient at index {i}: got shape "
                    f"{list(result.shape)} but expected one compatible with {list(shape)}"
                )
            result._expose()
        return results

    def _given(self, grad: Tensor | None, spec: Spec | None) -> Tensor | None:
        if grad is not None:
            return grad._expose()
        if spec is None or not self.ctx._materialize:
            return None
        layout, backend = spec
        return filled(backend, contiguous(layout.dtype, layout.shape), 0)

    def saved_arrays(self) -> list[Array]:
        return [each.array for each in self.ctx._saved or () if isinstance(each, Saved)]

    def release(self) -> None:
        self.aliases = []
        if self.ctx._saved:
            self.ctx._saved = None

    @property
    def spent(self) -> bool:
        return self.ctx._saved is None


class Function:
    """Subclass this to define an op by two static methods, and call it as `MyOp.apply(*args)`.

    `forward(ctx, *args)` computes the outputs without recording. `backward(ctx, *grads)` gets a gradient
    for each output and returns one, or None, for each argument.

    For forward mode, define `jvp`. Under `vmap`, `forward` and `backward` run on the batched tensors, unless
    `vmap(info, in_dims, *args)` is defined: that gets whole batches, and returns the outputs and their `out_dims`.
    """

    generate_vmap_rule = False  # it is always done
    vmap: Any = None

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a Function must define forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """If a subclass defines this, its `forward` takes no `ctx`, and this fills it in afterward."""

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a Function must define backward to be differentiated")

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise NotImplementedError("You must implement the jvp function for a custom Function to use it in forward mode")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record it so that `backward` gives its gradients."""
        separate = cls.setup_context is not Function.setup_context
        if separate:
            bound = inspect.signature(cls.forward).bind(*args, **kwargs)
            bound.apply_defaults()
            args = bound.args
        elif kwargs:
            raise TypeError("apply() takes no keyword arguments")
        if mode.enabled and any(isinstance(each, SparseTensor) and each.requires_grad for each in args):
            raise NotImplementedError(f"{cls.__name__}: a sparse argument cannot get a gradient. Pass its values().")
        level = function_rules.innermost_level(args) if live and cls.vmap else None
        if level and cls.generate_vmap_rule:
            raise RuntimeError(f"{cls.__name__} must not both define vmap and set generate_vmap_rule")
        if level and level.reverse == current.reverse and not level.ended:  # no gradient is wanted for each sample
            return function_rules.by_vmap_rule(cls.__name__, cls.vmap, level, *args)
        followers = followers_of(args) if live else []
        edges = [history(each) if isinstance(each, Tensor) else None for each in args]
        ctx = FunctionCtx(tuple(edge is not None for edge in edges))
        with no_grad(), function_rules.without_tangents():
            if level:
                returned = function_rules.by_vmap_rule(cls.__name__, cls.vmap, level, *args)
            else:
                returned = cls.forward(*args) if separate else cls.forward(ctx, *args)
            cls.setup_context(ctx, args, returned)
        dirty, constant = ctx._dirty, ctx._constant
        for each in ctx._dirty:
            count_write(each)
        outputs = returned if isinstance(returned, tuple) else (returned,)
        if mode.enabled and any(edges):
            specs = [each._spec() if isinstance(each, Tensor) else None for each in outputs]
            results = _link(_FunctionNode(cls, ctx, args, edges, specs), args, outputs)
        else:
            results = [x.detach() if isinstance(x, Tensor) and not _among(x, ctx._dirty) else x for x in outputs]
        if followers:
            function_rules.push_tangents(cls, ctx, followers, args, outputs, results, dirty, constant)
        vars(ctx).pop("_for_forward", None)  # an output held there would make a reference cycle
        return tuple(results) if isinstance(returned, tuple) else results[0]


def _listed(returned: Any) -> list[Any]:
    """What a `backward` returned: one gradient, or a tuple or list of them."""
    return list(returned) if isinstance(returned, (tuple, list)) else [returned]


def _original(saved: Saved | Packed, node: Node) -> Tensor:
    """An input comes back as the very object, with its class and attributes, if it still has the same history."""
    tensor = saved.restore(node)
    source = saved.source() if isinstance(saved, Saved) and saved.source else None
    return (
        source if source is not None and source._array is tensor._array and history(source) == tensor._edge else tensor
    )


def _class_of(output: Tensor) -> type[Tensor]:
    return type(output) if overrides(type(output)) else Tensor


def _among(tensor: Tensor, others: Sequence[Any]) -> bool:
    return any(tensor is each for each in others)


def _link(node: _FunctionNode, args: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
    """Make `node` the history of the outputs, and turn what the context holds into saved values."""
    ctx = node.ctx
    if not all(_among(each, outputs) for each in ctx._dirty):
        raise RuntimeError(f"{node.op}: a tensor given to mark_dirty must be returned by forward")
    storages = [each._array.storage for each in (*args, *outputs) if isinstance(each, Tensor)]
    results, numbers = list(outputs), {}
    for index, output in enumerate(outputs):
        if not isinstance(output, Tensor):
            continue
        result = results[index] = output._detached()._retyped(_class_of(output))
        result._unlinked = storages.count(output._array.storage) > 1
        if result._unlinked and current.followers:  # it shares memory with another, but not a tangent
            result._counter = SharedCounter(output._counter)
        if output.dtype._inexact and not _among(output, ctx._constant):
            result._edge = (node, index)
            if not _among(output, args):
                numbers[id(output)] = index
        if _among(output, ctx._dirty):
            check_differentiable(node.op, output)
            rebase(output, result)
            results[index], numbers[id(output)] = output, index
        elif result._unlinked and result._edge:
            node.aliases.append(unhooked(result, index))
    ctx._saved = [None if each is None else save(each, numbers.get(id(each))) for each in ctx._to_save]
    ctx._to_save = ctx._dirty = ctx._constant = ()  # an output held here would make a reference cycle
    if recording.observer:
        recording.observer(node)
    return results


class _Once(Function):
    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return _Once.backward(ctx)

    @staticmethod
    def forward(ctx: Any, results: list[Any], *sources: Any) -> tuple[Any, ...]:
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise RuntimeError("trying to differentiate twice a function that was marked with @once_differentiable")


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` that is not written in differentiable ops. Differentiating it again then raises."""

    @functools.wraps(backward)
    def run(ctx: FunctionCtx, *grads: Tensor | None) -> Any:
        with no_grad():
            returned = _listed(backward(ctx, *grads))
        return (
            _Once.apply(returned, *grads, *ctx.saved_tensors) if mode.enabled or current.followers else tuple(returned)
        )

    return run
