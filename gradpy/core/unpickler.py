"""Reads pickles without running what they name.

`pickle.Unpickler` is not enough even with its own `find_class`: it lets a file call `__setstate__` on, or set
attributes of, any object that it can name, and it allocates whatever a length or a memo index claims. So the
standard library only splits the stream into instructions, and they are carried out here.
"""

from __future__ import annotations

import pickletools
from argparse import Namespace
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pickle import UnpicklingError
from types import SimpleNamespace
from typing import Any

Program = list[tuple[str, Any]]  # instructions, each with its argument

_LITERALS = {
    "INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT", "UNICODE", "BINUNICODE",
    "SHORT_BINUNICODE", "BINUNICODE8", "BINBYTES", "SHORT_BINBYTES", "BINBYTES8", "BYTEARRAY8",
}  # fmt: skip
_FRESH: dict[str, Callable[[], Any]] = {
    "NONE": lambda: None, "NEWTRUE": lambda: True, "NEWFALSE": lambda: False,
    "EMPTY_TUPLE": tuple, "EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set,
}  # fmt: skip
_RENAMED = {"__builtin__": "builtins", "pathlib._local": "pathlib"}


@dataclass(frozen=True)
class Allowed:
    """Stands for a class or function that a pickle may name. Nothing else can be called."""

    name: str
    call: Callable[..., Any] | None = field(default=None, repr=False)


@dataclass
class Pending:
    """An object that can be made only once its state has been read."""

    finish: Callable[[Any], Any]
    value: Any = None


def scan(file: Any) -> Program:
    """Read one pickle, leaving `file` just after it."""
    try:
        return [(opcode.name, argument) for opcode, argument, _ in pickletools.genops(file)]
    except ValueError as error:
        raise UnpicklingError(f"it is truncated or corrupt ({error!s:.200})") from None


def listed_name(module: str, name: str) -> str:
    """`module.name` as the lists spell it, whichever release of Python or NumPy wrote it."""
    return f"{_RENAMED.get(module, module)}.{name}".replace("numpy._core.", "numpy.core.")


class Builder:
    """Makes the values that a file describes. `names` maps each `module.name` that may occur to what stands for it."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        self.names = names

    def find(self, module: str, name: str) -> Any:
        if (full := listed_name(module, name)) not in self.names:
            raise UnpicklingError(f"it names {full:.200}, which is not plain data")
        return self.names[full]

    def call(self, function: Any, arguments: Any) -> Any:
        if not (isinstance(function, Allowed) and function.call and isinstance(arguments, tuple)):
            raise ValueError("the pickle calls something that is not a constructor")
        return function.call(*arguments)

    def new(self, kind: Any, arguments: Any) -> Any:
        """An instance, made without `__init__`."""
        return self.call(kind, arguments)

    def extend(self, target: Any, items: list[Any]) -> None:
        # Through the base, as a subclass or an attribute could put other code in the method's place.
        _base(target, list, deque).extend(target, items)

    def update(self, target: Any, pairs: list[tuple[Any, Any]]) -> None:
        base = _base(target, OrderedDict, dict)
        for key, value in pairs:
            base.__setitem__(target, key, value)

    def set_state(self, target: Any, state: Any) -> Any:
        """Return the finished object."""
        if isinstance(target, Pending):
            target.value = target.finish(state)
            return target.value
        if isinstance(target, (Namespace, SimpleNamespace)):
            vars(target).update(dict.items(state))
        elif isinstance(target, OrderedDict):  # any other attribute could hide a method
            vars(target).update({name: value for name, value in dict.items(state) if name == "_metadata"})
        else:
            raise ValueError(f"the pickle sets the state of a {type(target).__name__}")
        return target


def _base(target: Any, *kinds: type) -> Any:
    for kind in kinds:
        if isinstance(target, kind):
            return kind
    raise ValueError(f"the pickle adds items to a {type(target).__name__}")


class Unpickler:
    """`encoding` is that of Python 2's strings. `persistent` resolves references to what lies outside the pickle."""

    def __init__(self, builder: Builder, encoding: str, persistent: Callable[[Any], Any] | None = None) -> None:
        self.builder, self.encoding, self.persistent = builder, encoding, persistent

    def run(self, program: Program) -> Any:
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}
        for instruction in program:
            self._execute(*instruction)
        (result,) = self.stack
        return result

    def _execute(self, name: str, argument: Any) -> None:
        stack, builder = self.stack, self.builder
        match name:
            case _ if name in _LITERALS:
                stack.append(argument)
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self.memo[len(self.memo) if argument is None else argument] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                value = self.memo[argument]
                stack.append(value.value if isinstance(value, Pending) else value)
            case _ if name in _FRESH:
                stack.append(_FRESH[name]())
            case "MARK":
                self.marks.append(len(stack))
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(self._take(None if name == "TUPLE" else int(name[-1]))))
            case "FROZENSET":
                stack.append(frozenset(self._take()))
            case "APPEND" | "APPENDS":
                items = self._take(1 if name == "APPEND" else None)
                builder.extend(stack[-1], items)
            case "ADDITEMS":
                items = self._take()
                set.update(stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self._take(2 if name == "SETITEM" else None)
                builder.update(stack[-1], list(zip(items[::2], items[1::2], strict=True)))
            case "STRING" | "BINSTRING" | "SHORT_BINSTRING":  # Python 2 wrote text and bytes alike
                stack.append(argument.encode("latin-1").decode(self.encoding, "surrogateescape"))
            case "GLOBAL" | "STACK_GLOBAL":
                stack.append(builder.find(*(argument.split(" ", 1) if name == "GLOBAL" else self._take(2))))
            case "REDUCE":
                stack.append(builder.call(*self._take(2)))
            case "NEWOBJ":
                stack.append(builder.new(*self._take(2)))
            case "BUILD":
                stack.append(builder.set_state(*self._take(2)))
            case "BINPERSID" if self.persistent:
                stack.append(self.persistent(stack.pop()))
            case "POP" | "POP_MARK":
                self._take(1 if name == "POP" else None)
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                raise UnpicklingError(f"it is corrupt, or its pickle is of an unsupported kind (it uses {name})")

    def _take(self, count: int | None = None) -> list[Any]:
        """Remove the top `count` values, or all since the last mark."""
        start = self.marks.pop() if count is None else len(self.stack) - count
        if start < 0:
            raise ValueError("the pickle uses a value that it has not made")
        items = self.stack[start:]
        del self.stack[start:]
        return items
