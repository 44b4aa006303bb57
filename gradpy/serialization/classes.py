"""Which classes and functions are safe to take from a file, and the plain values that others are reduced to."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import math
import operator
import sys
from argparse import Namespace
from collections import OrderedDict, UserDict, UserList, namedtuple
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from gradpy import linalg, special
from gradpy._tensor import Tensor
from gradpy.nn import Module, functional
from gradpy.ops.declare import FUNCTIONS, METHODS
from gradpy.optim import Optimizer
from gradpy.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from gradpy.serialization.names import is_own

WHOLE = (Module, Optimizer, LRScheduler, ReduceLROnPlateau)

# The built-in types that a class may extend, each before its own bases.
BASES = {each.__name__: each for each in (OrderedDict, dict, list, tuple, str, bytes, int, float, SimpleNamespace)}

# A form is the plain value that an instance loads as where its class is not allowed: one of `BASES`, "Namespace",
# "namedtuple" or "Tensor", and then the names of its fields. A file lists them by the name of the class.
Form = list[str]
Forms = dict[str, Form]

_INERT = (object, *BASES.values(), Namespace, UserDict, UserList)
_INTERFACES = ("abc", "collections.abc", "typing")
_ARITHMETIC = (
    abs, len, max, min, pow, round, sum, operator.add, operator.sub, operator.mul, operator.truediv, operator.matmul,
    operator.neg, operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne,
    *filter(inspect.isbuiltin, vars(math).values()),
)  # fmt: skip


def base_of(kind: type) -> Any:
    return next((base for base in BASES.values() if issubclass(kind, base)), object)


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def fields_of(kind: type) -> list[str]:
    if is_named_tuple(kind):
        return list(kind._fields)  # type: ignore[attr-defined]
    return [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []


def form_of(kind: type) -> Form | None:
    if issubclass(kind, WHOLE):
        return None
    if issubclass(kind, (Tensor, Namespace)):
        return ["Tensor" if issubclass(kind, Tensor) else "Namespace"]
    if is_named_tuple(kind):
        return ["namedtuple", *fields_of(kind)]
    if (base := base_of(kind)) is not object:
        return [base.__name__]
    return ["SimpleNamespace", *fields_of(kind)] if dataclasses.is_dataclass(kind) and not is_own(kind) else None


def class_of(form: Form, name: str) -> type:
    """The plain class that takes the place of the class `name`."""
    if form[0] == "namedtuple":
        return namedtuple(name.rpartition(".")[2], form[1:], rename=True)
    return (BASES | {"Namespace": Namespace, "Tensor": Tensor})[form[0]]


def why_not_plain(kind: type) -> str | None:
    """A plain data class is whole once it has its attributes, so none of its code need run."""
    if issubclass(kind, Enum):
        return None
    for each in kind.__mro__:
        if _is_standard(each) and each not in _INERT and each.__module__ not in _INTERFACES:
            return f"is, or extends, the standard library's {each.__name__}"
    if hasattr(kind, "__del__"):
        return "has a __del__"
    return "has its own __getstate__ and __setstate__" if has_own_state(kind) else None


def has_setstate(kind: Any) -> bool:
    """The one that `dataclass` adds for slots only sets attributes, and so does not count."""
    return hasattr(kind, "__setstate__") and getattr(kind.__setstate__, "__module__", None) != "dataclasses"


def has_own_state(kind: Any) -> bool:
    """Whether it saves something other than its attributes, which only its `__setstate__` understands."""
    return has_setstate(kind) and kind.__getstate__ not in (object.__getstate__, Tensor.__getstate__)


def is_function(value: Any) -> bool:
    if isinstance(value, functools.partial):  # which Python 3.14 counts as a routine
        return False
    return callable(value) and (inspect.isroutine(value) or isinstance(value, np.ufunc))


def is_op(value: Any) -> bool:
    """Whether it is one of gradpy's functions of tensors, which can do no harm whoever calls it."""
    return is_own(value) and id(value) in _ops()


@functools.cache
def _ops() -> set[int]:
    exported = [getattr(module, name) for module in (functional, linalg, special) for name in module.__all__]
    return {id(each) for each in (*FUNCTIONS.values(), *METHODS.values(), *exported) if is_function(each)}


def reaches_the_system(function: Any) -> bool:
    """The standard library has `eval` and `system`, which a model must not run when it is called, either."""
    return _is_standard(function) and function not in _ARITHMETIC


def _is_standard(value: Any) -> bool:
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None) or "builtins"
    return module.partition(".")[0] in sys.stdlib_module_names
