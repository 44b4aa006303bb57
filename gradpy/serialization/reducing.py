"""Takes objects apart for saving, as `__reduce__` does, for both formats."""

from __future__ import annotations

import copyreg
import dataclasses
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import datetime, timezone
from enum import Enum
from pathlib import Path, PurePath
from pickle import PicklingError
from types import ModuleType, NoneType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import devices, dtypes, formats
from gradpy.core.plain_values import FACTORIES
from gradpy.core.shapes import Size
from gradpy.nn import Buffer, Module, Parameter
from gradpy.nn.modules.hook_tables import HookTable
from gradpy.ops.generator import Generator
from gradpy.ops.sparse_tensor import SparseTensor
from gradpy.serialization import attributes, classes, names, sparse_values
from gradpy.serialization.classes import WHOLE, Forms
from gradpy.serialization.names import Name
from gradpy.serialization.sealed import Sealed

NEW = copyreg.__newobj__  # type: ignore[attr-defined]  # calls its first argument's `__new__` with the others
_PLAIN = {*classes.BASES.values(), bool, Namespace, Size, Counter, deque, set, frozenset, bytearray, np.ndarray}


class Unsavable(TypeError, PicklingError):
    """A value that a file cannot hold."""


class Parts(NamedTuple):
    """`make(*arguments)`, which is then given these."""

    make: Any
    arguments: tuple[Any, ...]
    state: Any = None
    items: Any = None
    pairs: Any = None


class Reducer:
    def __init__(self) -> None:
        self.forms: Forms = {}
        self._has_whole = False
        self._lost: str | None = None  # something that has been saved as a plainer value, for want of a name

    def check(self) -> None:
        if self._has_whole and self._lost:
            raise Unsavable(f"save(): a whole module, optimizer or scheduler may need {self._lost}")

    def simplified(self, value: Any) -> Any:
        """What is saved in the place of `value`. Most often that is itself."""
        kind = type(value)
        if kind in _PLAIN or isinstance(value, (Tensor, np.generic)):
            return value
        if isinstance(value, Sealed):
            return value._target
        if attributes.is_compiled(value):  # plans are not saved
            return self.simplified(value._orig_mod if isinstance(value, Module) else value.__wrapped__)
        if kind is HookTable:
            return OrderedDict(value)
        if isinstance(value, str) and names.is_own(kind) and not isinstance(value, Enum):  # such as `device.type`
            return str.__str__(value)
        if isinstance(value, defaultdict):
            if value.default_factory is None or value.default_factory in FACTORIES.values():
                return value if kind is defaultdict else defaultdict(value.default_factory, value)
            self._lost = f"the factory of a defaultdict, which can only be one of {', '.join(FACTORIES)}"
            return dict(value)
        if isinstance(value, deque):
            return deque(value, value.maxlen)
        for base in Counter, set, frozenset, bytearray:
            if isinstance(value, base):
                return base(value)
        if isinstance(value, datetime) and (kind is not datetime or not isinstance(value.tzinfo, (timezone, NoneType))):
            return datetime.fromisoformat(datetime.isoformat(value))  # a zone becomes its offset
        if isinstance(value, np.memmap):
            return np.asarray(value)
        if isinstance(value, PurePath) and not kind.__module__.startswith("pathlib"):
            return Path(value)
        if not isinstance(value, type) and (form := classes.form_of(kind)) and not names.is_findable(kind):
            if form[0] == "namedtuple":
                return value
            self._lost = f"{kind.__qualname__}, which {_NAMELESS}"
            return _as_form(value, form)
        return value

    def name(self, value: Any) -> Name:
        """That of a class or a function."""
        if isinstance(value, Name):
            return value
        name = names.name_of(value)
        if isinstance(value, type) and (form := classes.form_of(value)) and value not in _PLAIN:
            self.forms[str(name)] = form
        if not names.is_findable(value):
            whole = isinstance(value, type) and issubclass(value, WHOLE)
            raise Unsavable(f"{name.name} {_NAMELESS}" + ", or save its state_dict()" * whole)
        return name

    def parts(self, value: Any) -> Parts | Name:
        kind: Any = type(value)
        self._has_whole |= isinstance(value, WHOLE)
        if isinstance(value, Module) and "parametrizations" in vars(value).get("_modules", ()):
            raise Unsavable(f"a {kind.__name__} is saved only through its state_dict(), as in PyTorch")
        if isinstance(value, (dtypes.dtype, formats.memory_format)):
            return Name("torch", value.name)
        if isinstance(value, formats.layout):
            return Parts(Name("torch.serialization", "_get_layout"), (f"torch.{value.name}",))
        if isinstance(value, SparseTensor):
            return Parts(Name("torch._utils", "_rebuild_sparse_tensor"), sparse_values.taken_apart(value))
        if isinstance(value, Generator):
            return Parts(
                Name("torch._C", "Generator"), (value.device,), (value.initial_seed(), None, value.get_state())
            )
        if isinstance(value, Enum):
            return Parts(kind, (value.value,))
        if classes.is_named_tuple(kind):
            return Parts(NEW, (kind if names.is_findable(kind) else self._nameless(kind), *value))
        if (base := classes.base_of(kind)) is not object and not isinstance(value, WHOLE):
            arguments = (
                () if base in (OrderedDict, dict, list, SimpleNamespace) else (_as_form(value, [base.__name__]),)
            )
            items, pairs = (list.__iter__(value) if base is list else None), None
            if issubclass(base, dict):
                pairs = iter(base.items(value))
            return Parts(NEW, (kind, *arguments), kind.__getstate__(value), items, pairs)
        try:
            reduced = copyreg.dispatch_table.get(kind, lambda each: each.__reduce_ex__(2))(value)
        except TypeError as error:
            raise Unsavable(f"a checkpoint cannot hold a value of type {kind.__name__} ({error})") from None
        if isinstance(reduced, str):
            return Name(names.name_of(value).module, reduced)
        parts = Parts(*reduced)
        if dataclasses.is_dataclass(kind) and not classes.has_own_state(kind) and type(parts.state or {}) is dict:
            parts = parts._replace(state=_defaults(value) | (parts.state or {}))
        return parts._replace(state=attributes.to_pytorch(value, parts.state))

    def _nameless(self, kind: type) -> Name:
        """A name for a named tuple that has none. It leads nowhere, so the tuple loads as its form."""
        form = classes.form_of(kind) or []
        name = Name(f"<{' '.join(form[1:])}>".replace(" ", ","), kind.__name__)
        self.forms[str(name)] = form
        return name

    def tensor_parts(self, tensor: Tensor) -> tuple[type | None, Any]:
        """Its class, if that is more than a tensor or a parameter, and its state."""
        kind, state = type(tensor), tensor.__getstate__()
        if kind not in (Tensor, Parameter, Buffer) and names.is_findable(kind):
            if type(state) is dict and kind.__getstate__ is Tensor.__getstate__:  # a lambda must not stop a checkpoint
                state = {name: each for name, each in state.items() if not is_named(each) or names.is_findable(each)}
            return kind, state
        # A script's notes on a plain tensor must not keep it from being saved, or from loading as a weight.
        notes = {name: each for name, each in vars(tensor).items() if _is_note(each) and kind is not Buffer}
        return None, notes or None


_NAMELESS = "has no name by which a file could refer to it: define it at the top level of a module"


def is_dense(value: Any) -> bool:
    return isinstance(value, Tensor) and not isinstance(value, SparseTensor)


def is_named(value: Any) -> bool:
    """Whether it is saved as a name: a class or a function, but not a method together with its object."""
    if isinstance(value, (Name, type)):
        return True
    return classes.is_function(value) and isinstance(getattr(value, "__self__", None), (NoneType, ModuleType))


def _defaults(value: Any) -> dict[str, Any]:
    """The fields of a dataclass that only its class holds."""
    fields = dataclasses.fields(value)
    return {each.name: each.default for each in fields if not each.init and each.default is not dataclasses.MISSING}


def attributes_of(value: Any) -> dict[str, Any]:
    fields = {name: getattr(value, name) for name in classes.fields_of(type(value)) if hasattr(value, name)}
    return fields | getattr(value, "__dict__", {})


def _as_form(value: Any, form: list[str]) -> Any:
    base: Any = classes.class_of(form, "")
    if base in (Namespace, SimpleNamespace):
        return base(**attributes_of(value))
    return base.__getnewargs__(value)[0] if base in (str, bytes, int, float, tuple) else base(value)


def _is_note(value: Any, depth: int = 4) -> bool:
    if type(value) in (list, tuple, dict):
        parts = [*value, *value.values()] if type(value) is dict else value
        return depth > 0 and all(_is_note(each, depth - 1) for each in parts)
    if type(value) in (Tensor, Parameter):
        return not vars(value)
    return type(value) in (type(None), bool, int, float, str, Size, dtypes.dtype, devices.device)
