"""Reads from bytecode which names a function uses, so that only those need watching.

A tally is a name that is only ever counted up or appended to, as in `calls += 1`. It cannot affect a result.
Bytecode that is not recognised as one counts as a use, which is the safe side.
"""

from __future__ import annotations

import dis
import functools
import re
import sys
import sysconfig
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

_CONSTANT = r"LOAD_(CONST|SMALL_INT)"
_COUNT = rf"{_CONSTANT} BINARY_OP[+-]="
_TALLY = re.compile(
    rf"{_COUNT} (SWAP )?STORE_(GLOBAL|DEREF|ATTR)"  # name += 1
    rf"|{_CONSTANT} COPY COPY (BINARY_SUBSCR|BINARY_OP\[\]) {_COUNT}"  # name[0] += 1
    r"|APPEND"
)
# `getattr(a.b, "name")` names its attribute as plainly as a dot does.
_LOAD = r"LOAD_(FAST|FAST_CHECK|FAST_BORROW|DEREF|GLOBAL)( LOAD_ATTR)*"
_LITERAL_NAME = re.compile(rf"{_LOAD} LOAD_CONST( {_CONSTANT}| {_LOAD})? (PRE)?CALL(?P<count>\d+)")
_BY_NAME = {"getattr", "hasattr", "setattr", "delattr"}
_REFLECTION = {*_BY_NAME, "vars", "asdict", "astuple", "attrgetter", "__dict__", "__getattribute__"}
_FILLERS = {"EXTENDED_ARG", "NOP", "PUSH_NULL"}
_INSTALLED = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))


class Uses(NamedTuple):
    attributes: set[str]  # with the strings, since `getattr` takes those
    methods: set[str]  # attributes that it only calls
    tallied_attributes: set[str]
    globals: dict[str, bool]  # whether each is a tally
    cells: dict[str, bool]
    imports: list[str]

    @property
    def names(self) -> set[str]:
        return {*self.attributes, *self.methods, *self.tallied_attributes, *self.globals}

    @property
    def reflective(self) -> bool:
        """Whether it may use attributes that it does not name."""
        return not _REFLECTION.isdisjoint(self.names)


@functools.lru_cache(maxsize=4096)
def uses(code: CodeType) -> Uses:
    """What the code and the functions defined inside it name."""
    found = Uses(set(), set(), set(), {}, {}, [])
    for each in _nested(code):
        found.attributes.update(_strings(each.co_consts))
        for opname, name, tally in _accesses(each):
            if opname == "LOAD_METHOD":
                found.methods.add(name)
            elif opname.endswith("_ATTR") or opname == "IMPORT_FROM":
                (found.tallied_attributes if tally else found.attributes).add(name)
            elif opname.endswith(("_GLOBAL", "_GLOBALS", "_NAME", "DEREF")) and opname != "IMPORT_NAME":
                names = found.cells if opname.endswith("DEREF") else found.globals
                names[name] = tally and names.get(name, True)
            elif opname == "IMPORT_NAME":
                found.imports.append(name)
    return found


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _nested(each)


def _strings(constants: Any) -> Iterator[str]:
    for each in constants:
        if isinstance(each, str):
            yield each
        elif isinstance(each, (tuple, frozenset)):
            yield from _strings(each)


def _accesses(code: CodeType) -> Iterator[tuple[str, str, bool]]:
    """Each instruction that takes a name: its kind, the name, and whether it starts a tally."""
    instructions = [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]
    words = [_word(each) for each in instructions]
    resume = 0
    for at, each in enumerate(instructions):
        if at >= resume and isinstance(each.argval, str):
            if each.opname == "LOAD_GLOBAL" and each.argval in _BY_NAME and _has_literal_name(words[at + 1 : at + 12]):
                continue
            named = each.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR")
            tally = _TALLY.match(" ".join(words[at + 1 : at + 8])) if named else None
            resume = at + 1 + (len(tally[0].split()) if tally else 0)
            calls = each.opname == "LOAD_ATTR" and sys.version_info >= (3, 12) and (each.arg or 0) & 1
            yield "LOAD_METHOD" if calls and not tally else each.opname, each.argval, bool(tally)


def _has_literal_name(words: list[str]) -> bool:
    call = _LITERAL_NAME.match(" ".join(words))
    return call is not None and int(call["count"]) == sum(word != "LOAD_ATTR" for word in call[0].split()[:-1])


def _word(instruction: dis.Instruction) -> str:
    if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and instruction.argval == "append":
        return "APPEND"
    if instruction.opname in ("PRECALL", "CALL"):
        return f"{instruction.opname}{instruction.arg}"
    return instruction.opname + (instruction.argrepr if instruction.opname == "BINARY_OP" else "")


def is_users(namespace: Any) -> bool:
    """Whether the module with these globals may hold state that a step depends on.

    Python's own modules and gradpy's do not. An installed package may, if it is built on gradpy.
    """
    package = str(namespace.get("__name__")).partition(".")[0]
    if package == "gradpy":
        return False
    file = str(namespace.get("__file__") or "")
    if package in sys.stdlib_module_names and (not file or file.startswith(sys.base_prefix)):
        return False
    return not file.startswith(_INSTALLED) or any(map(_is_gradpys, list(namespace.values())))


def is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or is_users(vars(module))


def _is_gradpys(value: object) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in ("gradpy", "torch")  # its name under `gradpy run`
    return isinstance(value, (type, FunctionType)) and str(value.__module__).startswith("gradpy")


@functools.cache
def library_attributes(kind: type) -> frozenset[str]:
    """The attributes that the methods of one of gradpy's classes use."""
    names = set(getattr(kind, "__annotations__", ()))
    for member in vars(kind).values():
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if isinstance(function := getattr(function, "__wrapped__", function), FunctionType):
            names |= uses(function.__code__).names
    return frozenset(names)
