"""Constructs whose bytecode or objects differ between Python 3.11 and 3.14."""

import dataclasses
import sys
import typing

import pytest

import gradpy
from gradpy.compiler.guards.code import uses

BATCHES = iter(())  # a function that reached this could not be compiled


def test_annotations_are_not_followed(same_as_eager):
    @dataclasses.dataclass
    class Options:
        scale: float
        batches: typing.Annotated[int, BATCHES] = 0

    class Scaled(gradpy.nn.Module):
        batches: typing.Annotated[int, BATCHES]

        def forward(self, x: typing.Annotated[gradpy.Tensor, BATCHES]):
            return x * self.options.scale

    def script(compile):
        (model := Scaled()).options = Options(2.0)
        step = compile(lambda x: model(x))
        for turn in range(8):
            model.options.scale = 2.0 + turn // 4
            yield step(gradpy.ones(2))
            typing.get_type_hints(Scaled)  # which caches them in the class

    assert same_as_eager(script) >= 4


READERS = {
    "comprehension": "def read(): return [box.n for _ in 'a'][0]",
    "generator": "def read(): return sum(box.n for _ in 'a')",
    "format": "def read(): return int(f'{box.n}')",
    "keywords": "def read(): return dict(a=box.n)['a']",
    "slice": "def read(): return len((0, 1, 2, 3, 4)[1:box.n + 1])",
    "match": "def read():\n match box:\n  case Box(n=n): return n",
    "with": "def read():\n with box as n: return n",
    "super": "class Child(Box):\n def get(self): return super().get()\nchild = Child()\nread = lambda: child.get()",
    "literal name": "def read(): return getattr(box, 'n', 0)",
    "local name": "def read(a=box, name=chr(110)): return getattr(a, name)",
    "local name and a default": "def read(a=box, name=chr(110)): return getattr(a, name, 'none')",
    "counted and read": "def read():\n box.n += 0\n return box.n",
    "annotated": "def read():\n n: int = box.n\n return n",
}
if sys.version_info >= (3, 12):
    READERS["generic"] = "def read[T](a: T = box) -> T: return a.n"
if sys.version_info >= (3, 14):
    READERS["template"] = "def read(): return t'{box.n}'.values[0]"
BOX = """
class Box:
    def get(self): return box.n
    def __enter__(self): return self.n
    def __exit__(self, *error): pass
box = Box()
"""


@pytest.mark.filterwarnings("ignore:gradpy.compile")
@pytest.mark.parametrize("reader", READERS)
def test_a_changed_value_is_seen(same_as_eager, reader):
    def script(compile):
        exec(BOX + READERS[reader], names := {"__name__": "script"})
        read = names["read"]
        step = compile(lambda x: x * read())
        for turn in range(8):
            names["box"].n = 2 + turn // 4
            yield step(gradpy.ones(2))

    assert same_as_eager(script)


def test_tallies_and_literal_names_are_recognised():
    source = """
def step(self, other):
    global calls
    calls += 1
    self.steps += 1000
    counts[0] -= 1
    log.append(other.size())
    return getattr(self, "scale"), hasattr(other.inner, "bias"), getattr(self, "shift", other)
"""
    exec(source, names := {})
    found = uses(names["step"].__code__)
    assert found.globals == {"calls": True, "counts": True, "log": True}
    assert (found.tallied_attributes, found.methods, found.reflective) == ({"steps"}, {"size"}, False)
