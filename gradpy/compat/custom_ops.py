"""Ops that libraries define in Python, and the table in which `torch.ops` finds them."""

from __future__ import annotations

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import tracked
from gradpy.amp.autocast_mode import is_autocast_enabled
from gradpy.amp.casting import is_castable
from gradpy.autograd import Function, function_rules
from gradpy.core import devices, dtypes, pytree
from gradpy.engine.grad_mode import no_grad

Kernel = Callable[..., Any]

DEFINED: defaultdict[str, dict[str, CustomOp]] = defaultdict(dict)  # by namespace, then by name


def split(qualname: str) -> tuple[str, str]:
    namespace, separator, name = qualname.partition("::")
    if not (namespace and separator and name):
        raise ValueError(f'an op is named as "namespace::name", got {qualname!r}')
    return namespace, name


def _kind(device_type: str) -> str:
    return devices.identity(devices.device(device_type))[0]


def _cast(kind: str, dtype: dtypes.dtype, x: Tensor) -> Tensor:
    return x.to(dtype) if is_castable(x) and _kind(x.device.type) == kind else x


class CustomOp:
    """One op, with a kernel for each kind of device, and perhaps a gradient."""

    def __init__(self, qualname: str, signature: inspect.Signature | None = None, mutates: bool = False) -> None:
        namespace, self.__name__ = split(qualname)
        self._qualname, self._signature, self._mutates = qualname, signature, mutates
        self._kernels: dict[str | None, Kernel] = {}  # None serves every device
        self._composite: Kernel | None = None  # a kernel that autograd may look into
        self._backward: Kernel | None = None
        self._setup_context: Kernel | None = None
        self._vmap: Kernel | None = None
        self._casts: dict[str, dtypes.dtype] = {}

        def run(*args: Any, named: dict[str, Any]) -> Any:  # in a dict, so that the seam leaves `out` and `axis` alone
            return self._run(args, named)

        run.__name__ = qualname
        self._public, self.default = overridable(run), self
        DEFINED[namespace][self.__name__] = self

    def __repr__(self) -> str:
        return f"<CustomOp({self._qualname})>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._signature:  # as positions, which is how `setup_context` and `backward` count them
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        for device_type, dtype in self._casts.items():
            if is_autocast_enabled(device_type):
                args = pytree.map(functools.partial(_cast, _kind(device_type), dtype), args, Tensor)
        return self._public(*args, named=kwargs)

    def register_kernel(self, device_types: str | Sequence[str] | None, fn: Kernel | None = None, /) -> Any:
        """Give the op a function for these kinds of device, or with None for all."""
        if fn is None:
            return lambda fn: self.register_kernel(device_types, fn)
        for each in [device_types] if device_types is None or isinstance(device_types, str) else device_types:
            self._kernels[each and _kind(each)] = fn
        return fn

    def register_fake(self, fn: Kernel, /) -> Kernel:
        """Give the op a function for meta tensors."""
        return self.register_kernel("meta", fn)

    def register_autograd(self, backward: Kernel, /, *, setup_context: Kernel | None = None) -> None:
        """Give the op a gradient, as the methods of these names do for an `autograd.Function`."""
        if self._mutates:
            raise RuntimeError(f"Cannot register an autograd formula for {self._qualname}, which writes to its inputs")
        self._backward, self._setup_context = backward, setup_context

    def register_vmap(self, func: Kernel | None = None) -> Any:
        """Give the op a rule for whole batches, as the `vmap` of an `autograd.Function` is."""
        if func is None:
            return self.register_vmap
        self._vmap = func
        return func

    def register_autocast(self, device_type: str, cast_inputs: dtypes.dtype) -> None:
        """Under autocast on that kind of device, convert the floating point arguments."""
        self._casts[device_type] = cast_inputs

    def _kernel_for(self, tensors: list[Tensor]) -> Kernel | None:
        kinds = {_kind(each.device.type) for each in tensors} or {"cpu"}
        kind = next(each for each in ("meta", "gpu", "cpu") if each in kinds)
        if kernel := self._kernels.get(kind) or self._kernels.get(None):
            return kernel
        if not self._composite:
            raise NotImplementedError(f"{self._qualname} has no kernel for {devices.device(kind).type} tensors")
        return None

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors = pytree.leaves((args, kwargs), Tensor)
        kernel = self._kernel_for(tensors)
        if self._composite and not (kernel and self._backward):
            return (kernel or self._composite)(*args, **kwargs)
        assert kernel
        if self._vmap and (level := function_rules.innermost_level(args)):
            kernel = functools.partial(function_rules.by_vmap_rule, self._qualname, self._vmap, level)
        if self._mutates or not tracked(*tensors):
            with no_grad():
                return kernel(*args, **kwargs)
        return self._recorded(kernel, args, kwargs)

    def _recorded(self, kernel: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Arguments and results may hold lists of tensors, which a `Function` takes only flat."""
        op, (inputs, input_tree) = self, pytree.flatten(args)
        output_tree = None

        class Recorded(Function):
            @staticmethod
            def forward(ctx: Any, *flat: Any) -> tuple[Any, ...]:
                nonlocal output_tree
                ctx.needs_input_grad = pytree.unflatten(ctx.needs_input_grad, input_tree)
                given = pytree.unflatten(flat, input_tree)
                result = kernel(*given, **kwargs)
                if op._setup_context:
                    named = {"keyword_only_inputs": kwargs} if kwargs else {}
                    op._setup_context(ctx=ctx, inputs=given, output=result, **named)
                outputs, output_tree = pytree.flatten(result)
                return tuple(outputs)

            @staticmethod
            def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
                if not op._backward:
                    raise RuntimeError(f"{op._qualname} has no autograd formula: give it one with register_autograd")
                given = pytree.unflatten(grads, output_tree)
                found = op._backward(ctx, *(given if isinstance(given, tuple) else (given,)))
                found = found if isinstance(found, tuple) else (found,)
                places = [len(pytree.leaves(each)) for each in ctx.needs_input_grad]
                nested = [[None] * count if each is None else each for each, count in zip(found, places)]
                return tuple(pytree.leaves(nested))

        Recorded.__name__ = self._qualname
        outputs = Recorded.apply(*inputs)
        return pytree.unflatten(outputs, output_tree)
