"""Defines ops in Python, under a name in `torch.ops`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Sequence
from typing import Any

from gradpy.compat.custom_ops import DEFINED, CustomOp, Kernel, split
from gradpy.compat.lacking import declare
from gradpy.compat.native import NAMESPACES
from gradpy.core import dtypes

__all__ = [
    "CustomOpDef", "Library", "custom_op", "define", "impl", "register_autocast", "register_autograd", "register_fake",
    "register_kernel", "register_vmap",
]  # fmt: skip

declare(globals(), "get_ctx opcheck register_torch_dispatch triton_op wrap_triton")

CustomOpDef = CustomOp
DeviceTypes = str | Sequence[str] | None

_DISPATCH_KEYS = {
    "CPU": "cpu", "CUDA": "cuda", "MPS": "mps", "Meta": "meta", "CompositeExplicitAutograd": None, "default": None,
}  # fmt: skip


def custom_op(
    name: str,
    fn: Kernel | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: DeviceTypes = None,
    schema: str | None = None,
    tags: object = None,
) -> Any:
    """Make a function an op. Autograd does not look into it: `register_autograd` gives it a gradient."""
    if fn is None:
        return lambda fn: custom_op(name, fn, mutates_args=mutates_args, device_types=device_types)
    op = CustomOp(name, inspect.signature(fn), bool(mutates_args))
    op.register_kernel(device_types, fn)
    return op


def _find(op: str | CustomOp) -> CustomOp:
    if isinstance(op, CustomOp):
        return op
    namespace, name = split(op)
    if name not in DEFINED[namespace]:
        raise RuntimeError(f"operator {op} does not exist")
    return DEFINED[namespace][name]


def _is_native(op: str | CustomOp) -> bool:
    """Whether gradpy has the op in place of a library's native code. It is then whole, and takes no more rules."""
    return isinstance(op, str) and split(op)[0] in NAMESPACES


def register_kernel(op: str | CustomOp, device_types: DeviceTypes, func: Kernel | None = None, /, **lib: Any) -> Any:
    """Give an op a function for these kinds of device."""
    return _find(op).register_kernel(device_types, func)


def register_fake(op: str | CustomOp, func: Kernel | None = None, /, **lib: Any) -> Any:
    """Give an op a function for meta tensors."""
    if func is None:
        return lambda func: register_fake(op, func)
    return func if _is_native(op) else _find(op).register_fake(func)


def register_autograd(
    op: str | CustomOp, backward: Kernel, /, *, setup_context: Kernel | None = None, lib: object = None
) -> None:
    """Give an op a gradient."""
    if not _is_native(op):
        _find(op).register_autograd(backward, setup_context=setup_context)


def register_vmap(op: str | CustomOp, func: Kernel | None = None, /, *, lib: object = None) -> Any:
    """Give an op a rule for `vmap`."""
    return _find(op).register_vmap(func)


def register_autocast(
    op: str | CustomOp, device_type: str, cast_inputs: dtypes.dtype, /, *, lib: object = None
) -> None:
    """Under autocast on that kind of device, convert an op's floating point arguments."""
    _find(op).register_autocast(device_type, cast_inputs)


def define(qualname: str, schema: str, *, lib: object = None, tags: object = ()) -> None:
    """Name an op that `impl` then gives its kernels. Their own defaults apply, and not the schema's."""
    CustomOp(qualname, mutates=bool(re.search(r"\(\w+!\)", schema)))


def impl(qualname: str | Library, types: Any, func: Any = None, *, lib: object = None) -> Any:
    """Give an op that was defined a function for these kinds of device."""
    if not isinstance(qualname, Library):
        return register_kernel(qualname, None if types == "default" else types, func)

    def register(kernel: Kernel) -> Kernel:  # the older form takes the op's name, and a dispatch key
        qualname.impl(types, kernel, func or "")
        return kernel

    return register


class Library:
    """The ops of one namespace."""

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key

    def define(self, schema: str, alias_analysis: str = "", *, tags: object = ()) -> str:
        """Name an op by a schema such as `twice(Tensor x) -> Tensor`, and return that name."""
        name = schema.partition("(")[0].strip().rpartition("::")[2]
        define(f"{self.ns}::{name}", schema)
        return name

    def impl(self, op_name: str | CustomOp, fn: Kernel, dispatch_key: str = "") -> None:
        """Give an op its function for a dispatch key, such as "CPU", "CUDA" or "CompositeImplicitAutograd"."""
        if self.ns in NAMESPACES:
            return
        op = _find(op_name if isinstance(op_name, CustomOp) else f"{self.ns}::{op_name.rpartition('::')[2]}")
        key = dispatch_key or self.dispatch_key or "CompositeImplicitAutograd"
        if key == "CompositeImplicitAutograd":
            op._composite = fn
        elif key in _DISPATCH_KEYS:
            op.register_kernel(_DISPATCH_KEYS[key], fn)
        else:
            raise NotImplementedError(f"Library.impl: gradpy has no dispatch key {key}")
