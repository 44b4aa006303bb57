import dataclasses
import types
from collections import OrderedDict, UserDict, defaultdict, namedtuple

import pytest

from gradpy.core import pytree

Pair = namedtuple("Pair", "a b")


@dataclasses.dataclass(frozen=True)
class Record:
    a: object
    b: object


class Row(list):
    def __init__(self, a, b):
        super().__init__([a, b])


class Point(tuple):
    def __new__(cls, a, b):
        return super().__new__(cls, (a, b))


MAKERS = [
    lambda a, b: (a, [b]),
    lambda a, b: {"z": a, "y": {"x": b}, "none": ()},
    lambda a, b: OrderedDict(z=a, y=b),
    lambda a, b: defaultdict(list, z=a, y=b),
    lambda a, b: UserDict(z=a, y=b),
    lambda a, b: types.MappingProxyType({"z": a, "y": b}),
    Pair,
    Record,
    Row,
    Point,
]


@pytest.mark.parametrize("make", MAKERS)
def test_containers_keep_their_classes_and_stay_unchanged(make):
    tree = make(1, "text")
    leaves, structure = pytree.flatten(tree)
    assert leaves == pytree.leaves(tree) == [1, "text"] and pytree.leaves(tree, str) == ["text"]
    for made in pytree.unflatten([2, "text"], structure), pytree.map(lambda x: x + 1, tree, int):
        assert made == make(2, "text") and type(made) is type(tree)
    assert tree == make(1, "text") and pytree.map(abs, tree, float) is tree


def test_all_else_is_a_leaf():
    assert pytree.leaves([None, Record, {1}, "ab"]) == [None, Record, {1}, "ab"]
    assert pytree.unflatten([2], pytree.flatten(1)[1]) == 2


def test_unflatten_counts_its_values():
    with pytest.raises(ValueError, match="2 leaves"):
        pytree.unflatten([1], pytree.flatten([1, 2])[1])
