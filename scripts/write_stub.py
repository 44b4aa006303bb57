"""Writes `gradpy/ops/exports.pyi`, through which type checkers and editors see the declared ops."""

import inspect
import subprocess
import sys
from pathlib import Path

from gradpy.ops.declare import FUNCTIONS, METHODS

STUB = Path(__file__).parents[1] / "gradpy/ops/exports.pyi"
HEADER = '''"""Written by `make names` from the declarations in this folder."""

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes, formats
from gradpy.core.shapes import Dims
from gradpy.primitives.pointwise import Operand
'''


def definition_of(op):
    """The module and the name of the op's own `def`, unless it is a row of a table or was derived."""
    body = inspect.unwrap(op)
    module, name = body.__globals__, body.__code__.co_name
    return (module["__name__"], name) if module.get(name) is op else None


def spelled_out(name, op):
    signature = inspect.signature(op).replace(return_annotation="Tensor")
    for each in {*(p.annotation for p in signature.parameters.values()), "Tensor"}:
        signature = str(signature).replace(repr(each), each)
    return f'def {name}{signature}:\n    """{op.__doc__}"""\n'


def stub():
    imports, definitions, aliases, local = [], [], [], {}
    for prefix, ops in ("", FUNCTIONS), ("_method_", METHODS):
        for name, op in sorted(ops.items(), key=lambda item: (item[0] != item[1].__name__, item[0])):
            if op in local:
                aliases += [] if prefix else [f"{name} = {local[op]}\n"]
                continue
            local[op] = prefix + name
            if found := definition_of(op):
                imports.append(
                    f"from {found[0]} import {found[1]}{f' as {local[op]}' if local[op] != found[1] else ''}\n"
                )
            else:
                definitions.append(spelled_out(local[op], op))
    ignores = dict.fromkeys(("__eq__", "__ne__"), "  # type: ignore[assignment]")
    methods = [f"    {name} = {local[op]}{ignores.get(name, '')}\n" for name, op in sorted(METHODS.items())]
    text = "".join([HEADER, *imports, f"__all__ = {sorted(FUNCTIONS)}\n", *definitions, *aliases, "class Methods:\n"])
    return ruff("format", ruff("check --select=I --fix", text + "".join(methods)))


def ruff(command, text):
    arguments = [sys.executable, "-m", "ruff", *command.split(), "--quiet", f"--stdin-filename={STUB}"]
    return subprocess.run(arguments, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    STUB.write_text(stub())
