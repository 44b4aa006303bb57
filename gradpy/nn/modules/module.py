"""`Module`: a tree of parameters, buffers and other modules, with a `forward`."""

from __future__ import annotations

import sys
import textwrap
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Self, TypeVar

from gradpy._tensor import Tensor
from gradpy.nn.modules import global_hooks, old_pickles
from gradpy.nn.modules.global_hooks import *  # noqa: F403  # scripts look for them here
from gradpy.nn.modules.hook_tables import Flag, HookTable
from gradpy.nn.modules.hooks import CALL_TABLES, Hookable
from gradpy.nn.modules.placing import Movable
from gradpy.nn.modules.state import IncompatibleKeys, Stateful
from gradpy.nn.parameter import Buffer, Parameter

__all__ = ["Module"]

T = TypeVar("T")

_REGISTRIES = ("_parameters", "_buffers", "_modules")
OTHER_TABLES = (
    "_forward_pre_hooks_with_kwargs", "_forward_hooks_with_kwargs", "_forward_hooks_always_called",
    "_state_dict_pre_hooks", "_state_dict_hooks", "_load_state_dict_pre_hooks", "_load_state_dict_post_hooks",
)  # fmt: skip

_IncompatibleKeys, _EXTRA_STATE_KEY_SUFFIX = IncompatibleKeys, "_extra_state"  # libraries import these

# The tables of the global hooks, under the names by which libraries read and edit them.
_everywhere = global_hooks.everywhere
_global_forward_pre_hooks, _global_forward_hooks = _everywhere.forward_pre, _everywhere.forward
_global_forward_hooks_with_kwargs = _everywhere.forward_with_kwargs
_global_forward_hooks_always_called = _everywhere.forward_always_called
_global_backward_pre_hooks, _global_backward_hooks = _everywhere.backward_pre, _everywhere.backward
_global_parameter_registration_hooks = _everywhere.registration["_parameters"]
_global_buffer_registration_hooks = _everywhere.registration["_buffers"]
_global_module_registration_hooks = _everywhere.registration["_modules"]


class Module(Hookable, Stateful, Movable):
    """The base of every layer and model. Assign parameters and modules in `__init__`, and write `forward`."""

    training: bool
    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Module | None]
    _non_persistent_buffers_set: set[str]

    _shown: ClassVar[tuple[str, ...]] = ()  # the attributes that `repr` lists

    def __init__(self) -> None:
        flag: Flag = []
        vars(self).update(
            {name: HookTable.raising(flag) for name in CALL_TABLES} | {name: OrderedDict() for name in OTHER_TABLES},
            _may_have_hooks=flag,
            training=True,
            _parameters={},
            _buffers={},
            _modules={},
            _non_persistent_buffers_set=set(),
        )

    def __setstate__(self, state: Any) -> None:
        fields, slots = state if isinstance(state, tuple) else (state, {})
        vars(self).update(fields)
        for name, value in slots.items():
            setattr(self, name, value)
        old_pickles.upgrade(self)

    def _missing_forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the module's result. Call the module itself instead, so that its hooks run."""
        raise NotImplementedError(f'Module [{type(self).__name__}] is missing the required "forward" function')

    forward: Callable[..., Any] = _missing_forward  # an attribute, so that subclasses choose their signature

    def compile(self, **options: Any) -> None:
        """Compile `forward` in place. The options are those of `gradpy.compile`."""
        compile = sys.modules["gradpy"].compile  # a higher layer, which imports this one
        vars(self)["forward"] = compile(self.forward, **options)

    # Members

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None keeps the name free for one."""
        self._register("_parameters", name, param, Parameter)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that moves with the module but is not trained. If `persistent`, it is in `state_dict()`."""
        self._register("_buffers", name, tensor, Tensor)
        self._set_persistent(name, persistent)

    def _set_persistent(self, name: str, persistent: bool) -> None:
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child module."""
        self._register("_modules", name, module, Module)

    register_module = add_module

    def _register(self, registry: str, name: str, value: object, kind: type, replace: bool = False) -> None:
        members = vars(self).get(registry)
        if members is None:
            raise AttributeError(f"cannot assign {name!r} before Module.__init__() is called")
        if not isinstance(name, str):
            raise TypeError(f"a member's name must be a string, got {type(name).__name__}")
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"cannot assign {type(value).__name__} to {name!r}: expected a {kind.__name__} or None")
        if not name or "." in name:
            raise KeyError(f"a member's name cannot be empty or contain '.', got {name!r}")
        if name not in members:
            if replace:
                self._forget(name)
            elif hasattr(self, name):
                raise KeyError(f"attribute {name!r} already exists")
        if value is not None or registry != "_parameters":
            for hook in list(_everywhere.registration[registry].values()):
                changed = hook(self, name, value)
                value = value if changed is None else changed
        members[name] = value

    def _forget(self, name: str) -> None:
        for members in vars(self), self._parameters, self._buffers, self._modules:
            members.pop(name, None)
        self._non_persistent_buffers_set.discard(name)

    def __getattr__(self, name: str) -> Any:
        fields = self.__dict__
        for registry in _REGISTRIES:
            members = fields.get(registry)
            if members and name in members:
                return members[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        fields = self.__dict__
        if isinstance(value, Parameter) or name in fields.get("_parameters", ()):
            if name not in fields.get("_parameters", (name,)) and name and "." not in name:
                self._forget(name)
                self._parameters[name] = None
            self.register_parameter(name, value)  # libraries replace this method, to build a model on meta
        elif isinstance(value, Module) or name in fields.get("_modules", ()):
            self._register("_modules", name, value, Module, replace=True)
        elif isinstance(value, Buffer):
            self._register("_buffers", name, value, Tensor, replace=True)
            self._set_persistent(name, value.persistent)
        elif name in fields.get("_buffers", ()):
            self._register("_buffers", name, value, Tensor)
        else:
            if name in CALL_TABLES:  # the new table will not raise this module's flag
                fields["_may_have_hooks"] = [True]
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        if any(name in vars(self).get(registry, ()) for registry in _REGISTRIES):
            self._forget(name)
        else:
            object.__delattr__(self, name)

    def __dir__(self) -> list[str]:
        names = [*super().__dir__(), *self._parameters, *self._buffers, *self._modules]
        return [name for name in names if not name[0].isdigit()]

    def get_submodule(self, target: str) -> Module:
        """Return the module at a dotted path, such as "encoder.0"."""
        return self._find(target, Module) if target else self

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put a module at a dotted path. With `strict`, one must be there already."""
        if not target or not isinstance(module, Module):
            raise ValueError(f"set_submodule needs a path and a Module, got {target!r} and {type(module).__name__}")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)  # raises for anything else
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """Return the parameter at a dotted path."""
        return self._find(target, Parameter)

    def get_buffer(self, target: str) -> Tensor:
        """Return the buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        if name not in self.get_submodule(path)._buffers:
            raise AttributeError(f"{target!r} is not a buffer")
        return self._find(target, Tensor)

    def _find(self, target: str, kind: type[T]) -> T:
        path, _, name = target.rpartition(".")
        member = getattr(self.get_submodule(path), name)
        if not isinstance(member, kind):
            raise AttributeError(f"{target!r} is not a {kind.__name__}")
        return member

    # Walking the tree. What is reached by several paths comes once, under its first name.

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Yield the direct children with their names."""
        return _present(self._modules.items(), True)

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """Yield this module and all below it with their dotted paths, skipping those in `memo`."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in _present(self._modules.items(), False):
            yield from child.named_modules(memo, _join(prefix, name), remove_duplicate)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Yield the parameters with their dotted paths."""
        return self._named("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Yield the buffers with their dotted paths."""
        return self._named("_buffers", prefix, recurse, remove_duplicate)

    def _named(self, registry: str, prefix: str, recurse: bool, once: bool) -> Iterator[tuple[str, Any]]:
        owners = self.named_modules(prefix=prefix, remove_duplicate=once) if recurse else [(prefix, self)]
        members = ((_join(path, name), each) for path, owner in owners for name, each in vars(owner)[registry].items())
        return _present(members, once)

    def children(self) -> Iterator[Module]:
        """Yield the direct children."""
        return (each for _, each in self.named_children())

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """Yield this module and all below it."""
        return (each for _, each in self.named_modules(remove_duplicate=remove_duplicate))

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Yield the parameters, as an optimizer takes them."""
        return (each for _, each in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Yield the buffers."""
        return (each for _, each in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Training

    def train(self, mode: bool = True) -> Self:
        """Set `training` on every module. Dropout and batch norm depend on it."""
        if not isinstance(mode, bool):
            raise ValueError(f"training mode is expected to be boolean, got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """The same as `train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or fill it with zeros."""
        for parameter in self.parameters():
            if set_to_none:
                parameter.grad = None
            elif parameter.grad is not None:
                parameter.grad.detach_().zero_()

    # Printing

    def extra_repr(self) -> str:
        """Return the settings that `repr` shows between the parentheses."""
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._shown)

    def _get_name(self) -> str:
        return type(self).__name__

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines() + self._child_lines()
        body = "\n".join(lines)
        if self._modules or len(lines) > 1:
            body = f"\n{textwrap.indent(body, '  ')}\n"
        return f"{self._get_name()}({body})"


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _present(members: Iterable[tuple[str, T | None]], once: bool) -> Iterator[tuple[str, T]]:
    """The members that are not None; with `once`, each under its first name only."""
    seen = set()
    for name, member in members:
        if member is not None and not (once and id(member) in seen):
            seen.add(id(member))
            yield name, member
