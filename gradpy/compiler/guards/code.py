"""Reads from bytecode which names a function uses, so that only those need watching.

A tally is a name that is only ever counted up or appended to, as in `calls += 1`. It cannot affect a result.
Bytecode that is not recognised as one counts as a use, which is the safe side.
"""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Iterator, Mapping, Set
from types import CodeType
from typing import Any, NamedTuple

_BY_NAME = {"getattr", "hasattr", "setattr", "delattr"}
_REFLECTION = {*_BY_NAME, "vars", "asdict", "astuple", "attrgetter", "format_map", "__dict__", "__getattribute__"}
_FILLERS = {"EXTENDED_ARG", "NOP", "PUSH_NULL", "PRECALL"}
_VARIABLES = {"LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_DEREF", "LOAD_GLOBAL"}

_FIELD_MARKS = str.maketrans("{}.[!:", " " * 6)

Lines = Mapping[CodeType, Set[int]]


class Uses(NamedTuple):
    attributes: set[str]  # with the strings, since `getattr` takes those
    methods: set[str]  # attributes that it only calls
    tallied_attributes: set[str]
    globals: dict[str, bool]  # whether each is a tally
    cells: dict[str, bool]
    imports: list[str]  # a relative one starts with dots

    @property
    def names(self) -> set[str]:
        return {*self.attributes, *self.methods, *self.tallied_attributes, *self.globals}

    @property
    def reflective(self) -> bool:
        """Whether it may use attributes that it does not name."""
        return not _REFLECTION.isdisjoint(self.names)


def uses(code: CodeType, lines: Lines | None = None) -> Uses:
    """What the code and the functions defined inside it name: anywhere, or on these lines."""
    found = Uses(set(), set(), set(), {}, {}, [])
    for each in nested(code):
        for line, kind, name, tally in _accesses(each) if lines is None or each in lines else ():
            if lines is not None and line is not None and line not in lines[each]:
                continue
            match kind:
                case "attribute":
                    (found.tallied_attributes if tally else found.attributes).add(name)
                case "method":
                    found.methods.add(name)
                case "import":
                    found.imports.append(name)
                case _:
                    variables = found.cells if kind == "cell" else found.globals
                    variables[name] = tally and variables.get(name, True)
    return found


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from nested(each)


@functools.lru_cache(maxsize=4096)
def _accesses(code: CodeType) -> list[tuple[int | None, str, str, bool]]:
    """For each use of a name: its line, its kind, the name, and whether it is a tally."""
    instructions = [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]
    words, found, resume = [_word(each) for each in instructions], [], 0
    for at, each in enumerate(instructions):
        line, opname, name = each.positions and each.positions.lineno, each.opname, each.argval
        if opname in ("LOAD_CONST", "KW_NAMES"):
            found += [(line, "attribute", text, False) for text in _strings(code.co_consts[each.arg or 0])]
        elif opname == "MATCH_CLASS" and name:  # a positional pattern reads what `__match_args__` lists
            found.append((line, "attribute", "__dict__", False))
        elif opname == "IMPORT_NAME":
            found.append((line, "import", "." * instructions[at - 2].argval + name, False))
        elif at >= resume and (kind := _kind(each)):
            following = words[at + 1 : at + 12]
            if kind == "global" and name in _BY_NAME and _has_literal_name(following):
                continue
            length = _tally_length(following) if opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR") else 0
            resume = at + 1 + length
            found.append((line, kind, name, length > 0 and kind != "method"))
    return found


def _strings(constant: Any) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
        if "{" in constant:  # `str.format` follows the dots in "{0.name}"
            yield from constant.translate(_FIELD_MARKS).split()
    elif isinstance(constant, (tuple, frozenset)):
        for each in constant:
            yield from _strings(each)


def _kind(instruction: dis.Instruction) -> str | None:
    opname, arg = instruction.opname, instruction.arg or 0
    if opname == "LOAD_METHOD" or (opname == "LOAD_ATTR" and sys.version_info >= (3, 12) and arg & 1):
        return "method"
    if opname.endswith("_ATTR") or opname == "IMPORT_FROM":
        return "attribute"
    if opname.endswith("DEREF"):
        return "cell"
    return "global" if opname.endswith(("_GLOBAL", "_GLOBALS", "_NAME")) else None


def _word(instruction: dis.Instruction) -> str:
    """The instruction, in terms that are the same in every version of Python."""
    match instruction.opname, instruction.argrepr:
        case "LOAD_CONST" | "LOAD_SMALL_INT", _:
            return "constant"
        case "BINARY_OP", "+=" | "-=":
            return "count"
        case ("BINARY_SUBSCR", _) | ("BINARY_OP", "[]"):
            return "item"
        case "LOAD_ATTR" | "LOAD_METHOD", _:
            return "append" if instruction.argval == "append" else "attribute"
        case "CALL", _:
            return f"call {instruction.arg}"
    return "variable" if instruction.opname in _VARIABLES else instruction.opname


def _tally_length(following: list[str]) -> int:
    """How many of the instructions after a name belong to its tally."""
    match following:
        case ["constant", "count", "STORE_GLOBAL" | "STORE_DEREF", *_]:  # name += 1
            return 3
        case ["constant", "count", "SWAP", "STORE_ATTR", *_]:  # owner.name += 1
            return 4
        case ["constant", "COPY", "COPY", "item", "constant", "count", *_]:  # name[0] += 1
            return 6
        case ["append", *_]:
            return 1
    return 0


def _has_literal_name(following: list[str]) -> bool:
    """`getattr(a.b, "name")` names its attribute as plainly as a dot does."""
    match [word for word in following if word != "attribute"]:
        case ["variable", "constant", "call 2", *_] | ["variable", "constant", "variable" | "constant", "call 3", *_]:
            return True
    return False
