"""Rebuilds objects from their attributes, for both formats. `docs/checkpoints.md` gives the rules."""

from __future__ import annotations

import inspect
from collections import OrderedDict
from collections.abc import Callable
from enum import Enum
from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes, formats, plain_values
from gradpy.core.unpickler import Allowed, Builder, listed_name
from gradpy.nn import Module
from gradpy.serialization import allow_list, attributes, classes, names, random_states, return_types, sparse_values
from gradpy.serialization.classes import WHOLE, Forms
from gradpy.serialization.names import Name
from gradpy.serialization.sealed import Sealed, Unsealer
from gradpy.serialization.source import Unreadable


class _Blank:
    """Takes the place of every object in a trial, so that no `__setstate__` sees tensors without elements."""

    def __call__(self) -> None:
        """It may be the function of a `partial`."""


class ObjectBuilder(Builder):
    def __init__(
        self, weights_only: bool, forms: Forms, more: dict[str, Any], encoding: str = "utf-8", trial: bool = False
    ) -> None:
        constructors: dict[str, Callable[..., Any]] = {
            "builtins.getattr": self._member,
            "functools.partial": lambda function: self._seal("functools.partial", partial(function)),
            "kernels._internals.layer.layer._rebuild_kernel_func": self._like,
            "torch.serialization._get_layout": sparse_values.layout_named,
            "torch._utils._rebuild_sparse_tensor": sparse_values.rebuilt,
        }
        super().__init__(
            plain_values.allowed(encoding)
            | random_states.allowed(trial)
            | {name: Allowed(name, each) for name, each in constructors.items()}
            | {f"torch.{name}": each for name, each in (dtypes.ALL | formats.memory_format.__members__).items()}
            | {"torch.Tensor": Tensor}
            | more
        )
        self.weights_only, self.forms, self.trial = weights_only, forms, trial
        self.allowed = allow_list.by_name()
        self.seals: list[Sealed] = []
        self.made: dict[int, tuple[Any, list[str]]] = {}  # by id, the objects that may be given a state, with fields
        self.replaced: dict[str, tuple[type, Unreadable]] = {}  # by a class's name, its plain form and why it has one

    def find(self, module: str, name: str) -> Any:
        full = listed_name(module, name)
        if full in self.names:
            return self.names[full]
        if attributes.is_dropped(full):
            return self._seal(full, attributes.Dropped)
        if module == "torch.return_types":
            return Allowed(full, partial(return_types.rebuilt, name))
        found = self.allowed.get(f"{module}.{name}") or names.lookup(Name(module, name))
        return names.of_pytorchs_base(module, name) or self._seal(f"{module}.{name}", found)

    def _seal(self, name: str, target: Any) -> Any:
        if classes.is_op(target):
            return target
        self.seals.append(Sealed(name, target))
        return self.seals[-1]

    def _member(self, owner: Any, name: str) -> Any:
        """A method, or something inside a class."""
        if isinstance(owner, _Blank):
            return owner
        if isinstance(owner, Name):
            return self.find(owner.module, name)
        if owner is Tensor:
            return self.find("torch", f"Tensor.{name}")
        if isinstance(owner, Sealed):
            kind, full = owner._target, f"{owner.__name__}.{name}"
            if attributes.is_dropped(full):
                return self._seal(full, attributes.Dropped)
            if isinstance(kind, type) and issubclass(kind, Enum) and name in kind.__members__:
                return self.call(owner, (kind[name].value,))
            found = names.member(kind, name) if isinstance(kind, type) else None
        elif id(owner) in self.made:
            kind, full = type(owner), f"{names.name_of(type(owner))}.{name}"
            found = inspect.getattr_static(kind, name, None)
            found = MethodType(found, owner) if isinstance(found, FunctionType) else names.member(kind, name)
        else:
            raise Unreadable(f"it needs the attribute {name!r:.200} of a {type(owner).__name__}")
        if isinstance(found, classmethod):
            found = MethodType(found.__func__, kind)
        return self._seal(full, None if name.startswith("__") and name != "__call__" else found)

    # Instances

    def call(self, function: Any, arguments: Any) -> Any:
        if not isinstance(function, Sealed):
            return super().call(function, arguments)
        kind = self._class(function)
        if issubclass(kind, Enum):
            (value,) = arguments  # with more, `Enum` would make a class
            return _Blank() if self.trial else kind(value)
        if self._is_allowed(kind):
            return self._keep(lambda: kind(*arguments))
        if kind is attributes.Dropped or function.__name__ in self.replaced:
            return self.new(function, arguments)
        if issubclass(kind, OrderedDict) and (not arguments or classes.fields_of(kind)):  # its items follow
            return self.new(function, ())
        raise _refusal(function, "whose constructor would have to run")

    def new(self, kind: Any, arguments: Any) -> Any:
        if not isinstance(kind, Sealed):
            return super().new(kind, arguments)
        made = self._class(kind)
        base = classes.base_of(made)
        if self._is_allowed(made) and base is object:
            return self._keep(lambda: made.__new__(made, *arguments), classes.fields_of(made))
        if issubclass(made, WHOLE) and base is object:
            arguments = ()  # whatever `__getnewargs__` gave, its state is all of it
        if classes.is_named_tuple(made):
            arguments = (tuple(arguments),)
        if arguments and not (len(arguments) == 1 and type(arguments[0]) is base):
            raise _refusal(kind, "whose __new__ would have to run")
        if issubclass(made, (Tensor, Enum)):
            raise ValueError(f"the file makes a {made.__name__} from nothing")
        fields = self.forms[kind.__name__][1:] if kind.__name__ in self.replaced else classes.fields_of(made)
        return self._keep(lambda: base.__new__(made, *arguments), fields)

    def _like(self, module: str, name: str) -> Any:
        """A module of the same class as a global one. transformers' Llama holds these, and their class has no name."""
        model = names.lookup(Name(module, name))
        full = f"{module}.{name}"
        return self.new(self._seal(full, type(model) if isinstance(model, Module) else None), ())

    def tensor(self, kind: Any, tensor: Tensor) -> Tensor:
        """`tensor` as an instance of `kind`, ready for its state."""
        made = Tensor if kind is Tensor else self._class(kind)
        if not (isinstance(tensor, Tensor) and issubclass(made, Tensor)):
            raise ValueError("the file makes a tensor of something else")
        if made is not Tensor and not self.trial:
            tensor = Tensor._make_subclass(made, tensor, tensor.requires_grad)
        self.made[id(tensor)] = tensor, []
        return tensor

    def _keep(self, make: Callable[[], Any], fields: list[str] | None = None) -> Any:
        value = _Blank() if self.trial else make()
        self.made[id(value)] = value, fields or []
        return value

    def extend(self, target: Any, items: list[Any]) -> None:
        if not isinstance(target, _Blank):
            super().extend(target, items)

    def update(self, target: Any, pairs: list[tuple[Any, Any]]) -> None:
        if not isinstance(target, _Blank):
            super().update(target, pairs)

    def set_state(self, target: Any, state: Any) -> Any:
        if isinstance(target, Sealed) and type(target._target) is partial:
            function, arguments, keywords, _ = state
            target._target.__setstate__((function, arguments, keywords, None))  # type: ignore[attr-defined]
        elif id(target) not in self.made:
            return super().set_state(target, state)
        elif not (self.trial or state is None):
            kind, state = type(target), attributes.from_pytorch(target, state)
            if classes.has_setstate(kind) and self._is_trusted(kind):
                try:
                    kind.__setstate__(target, state)
                except Exception as error:
                    raise Unreadable(f"{kind.__name__}.__setstate__ raised {error!r:.300}") from error
            else:
                _set_attributes(target, state, self.made[id(target)][1])
        return target

    def finish(self, value: Any) -> Any:
        """`value`, with the functions and classes that it holds."""
        whole = [each for each, _ in self.made.values() if isinstance(each, WHOLE)]
        if whole and self.replaced:  # a model needs the methods of its configuration
            raise next(iter(self.replaced.values()))[1]
        for each in whole:
            attributes.settle(each)
        value = Unsealer(self._reveal, self.made)(value)
        for seal in self.seals:
            seal.is_open = self._objection(seal) is None
        return value

    # The rules

    def require_known(self, value: Any) -> None:
        """For a place where only a listed name will do, such as a storage's type."""
        if isinstance(value, Sealed):
            raise Unreadable(f"it needs {value.__name__:.200}, which gradpy does not have")

    def _is_allowed(self, target: Any) -> bool:
        return any(target is each for each in self.allowed.values())

    def _is_trusted(self, kind: type) -> bool:
        """Whether it loads whatever `weights_only` is, and its own `__setstate__` may run."""
        return issubclass(kind, WHOLE) or attributes.is_part(kind) or self._is_allowed(kind)

    def _class(self, seal: Any) -> Any:
        """The class to make an instance of: the one named, or else its plain form."""
        if not isinstance(seal, Sealed):
            raise ValueError("the file makes an instance of something that is not a class")
        name, kind = seal.__name__, seal._target
        if isinstance(kind, type) and self._is_trusted(kind):
            return kind
        if kind is not None and not isinstance(kind, type):
            raise Unreadable(
                f"it would call {name:.200}, and loading runs no code that a file names. "
                "Save a state_dict(), or other plain values, instead."
            )
        if (objection := self._objection(seal)) is None:
            return kind
        if name not in self.forms:
            raise objection
        if name not in self.replaced:
            self.replaced[name] = classes.class_of(self.forms[name], name), objection
        return self.replaced[name][0]

    def _objection(self, seal: Sealed) -> Unreadable | None:
        """Why the result may not hold this class or function."""
        target = seal._target
        if target is None:
            lacking = seal.__name__.startswith("torch.")
            fix = "gradpy cannot rebuild. Save a state_dict() of ordinary tensors instead"
            fix = fix if lacking else "is not imported. Loading imports nothing, so import or define it first"
            return Unreadable(f"it needs {seal.__name__:.200}, which {fix}.")
        if self._is_allowed(target) or (type(target) is partial and classes.is_op(target.func)):
            return None
        if isinstance(target, type):
            if self._is_trusted(target) and names.is_own(target):
                return None
            if not self._is_trusted(target) and (reason := classes.why_not_plain(target)):
                return _refusal(seal, f"which {reason}, and so is not plain data")
        elif type(target) is not partial and (not classes.is_function(target) or classes.reaches_the_system(target)):
            return _refusal(seal, "which could do harm")
        return _refusal(seal, "which is not a weight", "pass weights_only=False, or ") if self.weights_only else None

    def _reveal(self, stand_in: Sealed | Allowed) -> Any:
        if isinstance(stand_in, Allowed):  # such as `OrderedDict`, held as a value
            module, _, name = stand_in.name.rpartition(".")
            if not isinstance(found := names.lookup(Name(module, name)), type):
                raise Unreadable(f"it holds {stand_in.name} as a value, which is not supported")
            return found
        if objection := self._objection(stand_in):
            raise objection
        return stand_in._target


def _refusal(seal: Sealed, reason: str, other_fix: str = "") -> Unreadable:
    name = f"{seal.__name__:.200}"
    fix = f"load it inside `with serialization.safe_globals([{name.rpartition('.')[2]}])`"
    return Unreadable(f"it needs {name}, {reason}. If you trust it, {other_fix}{fix}.")


def _set_attributes(target: Any, state: Any, fields: list[str]) -> None:
    """As `pickle` does without a `__setstate__`, but past any `__setattr__` or property."""
    kind = type(target)
    if type(state) is list:  # of a frozen dataclass with slots
        state = dict(zip(fields, state, strict=True))
    for part in state if type(state) is tuple else (state,):
        for name, value in dict.items({} if part is None else part):
            existing = inspect.getattr_static(kind, name, None) if isinstance(name, str) else None
            if isinstance(target, Tensor) and hasattr(Tensor, name):
                continue  # it would hide a method, or overwrite a field
            if isinstance(existing, MemberDescriptorType):
                existing.__set__(target, value)
            elif kind.__dictoffset__ and (kind is not OrderedDict or name == "_metadata"):
                vars(target)[name] = value
