"""Whatever kind of object holds a number, a compiled function sees it change: by a new plan, or by running eagerly."""

import argparse
import array
import collections
import configparser
import contextlib
import contextvars
import copy
import dataclasses
import datetime
import enum
import fractions
import functools
import io
import logging
import operator
import os
import pathlib
import queue
import random
import sys
import threading
import time
import types
import warnings
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import gradpy
from gradpy.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("on_cpu")


class Box:
    def __init__(self, n=1):
        self.n = n


class Keyed(Box):
    """Only C code calls these."""

    def keys(self):
        return ["a"] * self.n

    def __getitem__(self, key):
        return len(self.keys())

    def __repr__(self):
        return "x" * self.n


@dataclasses.dataclass(slots=True)
class Slotted:
    n: int = 1


def item(mapping, key="n"):
    return lambda: int(mapping[key]), lambda n: operator.setitem(mapping, key, n)


def attribute(owner):
    return lambda: owner.n, lambda n: setattr(owner, "n", n)


def text_item(mapping, key):
    mapping[key] = "1"
    return lambda: int(mapping[key]), lambda n: operator.setitem(mapping, key, str(n))


def config():
    (parser := configparser.ConfigParser()).add_section("s")
    parser.set("s", "n", "1")
    return lambda: parser.getint("s", "n"), lambda n: parser.set("s", "n", str(n))


def event():
    flag = threading.Event()
    return lambda: 1 + flag.is_set(), lambda n: flag.set() if n % 2 else flag.clear()


def logger():
    (log := logging.getLogger("test_python_state")).setLevel(1)
    return lambda: 1 + log.isEnabledFor(2), log.setLevel


def view():
    proxy = types.MappingProxyType(table := {"n": 1})
    return lambda: proxy["n"], item(table)[1]


def cached():
    get = functools.lru_cache(maxsize=2)(lambda: Box())
    return lambda: get().n, lambda n: setattr(get(), "n", n)


def by_keys():
    box = Keyed()
    return lambda: dict(box)["a"], attribute(box)[1]


def by_repr():
    box = Keyed()
    return lambda: len(f"{box}"), attribute(box)[1]


def default():
    def read(n=1):
        return n

    return read, lambda n: setattr(read, "__defaults__", (n,))


def own_class():
    kinds = [type("Kind", (), {"n": n}) for n in range(5)]
    owner = kinds[1]()
    return lambda: owner.n, lambda n: setattr(owner, "__class__", kinds[n])


def own_dict():
    box = Box()
    return lambda: box.n, lambda n: setattr(box, "__dict__", {"n": n})


def order():
    table = collections.OrderedDict.fromkeys(range(1, 5))
    return lambda: next(iter(table)), lambda n: table.move_to_end(n, last=False)


def member():
    only = enum.Enum("Kind", "ONLY").ONLY
    only.n = 1
    return attribute(only)


def dispatched():
    box, function = Box(), functools.singledispatch(lambda x: 0)
    function.register(int, lambda x: box.n)
    return lambda: function(0), attribute(box)[1]


def decorated():
    box, seen = Box(), [0]

    @contextlib.contextmanager
    def noting():
        seen[0] = box.n
        yield

    return noting()(lambda: seen[0]), attribute(box)[1]


def formatted():
    box = types.SimpleNamespace(spelled=1)
    return lambda: int("{0.spelled}".format(box)), lambda n: setattr(box, "spelled", n)  # noqa: UP030, UP032


def proxy():
    class Proxy:
        __slots__ = ("table",)

        def __getattr__(self, name):
            return self.table[name]

    (owner := Proxy()).table = {"n": 1}
    return lambda: owner.n, item(owner.table)[1]


def rate():
    optimizer, key = gradpy.optim.SGD([gradpy.ones(1, requires_grad=True)], 1), "lr"
    return lambda: optimizer.param_groups[0][key], lambda n: optimizer.param_groups[0].update(lr=n)


def new_attribute():
    optimizer = gradpy.optim.SGD([gradpy.ones(1, requires_grad=True)], 1)
    return lambda: getattr(optimizer, "n", 1), attribute(optimizer)[1]


def record():
    first = np.ones(1, [("n", int)])[0]
    return item(first)


def context():
    variable = contextvars.ContextVar("n", default=1)
    return variable.get, variable.set


def weak():
    held = [Box()]
    references = weakref.WeakValueDictionary(n=held[0])
    return lambda: references["n"].n, lambda n: held.append(Box(n)) or references.update(n=held[-1])


def local():
    (owner := threading.local()).n = 1
    return attribute(owner)


def picture():
    image = Image.new("L", (1, 1), 1)
    return lambda: int(np.array(image).sum()), lambda n: image.putpixel((0, 0), n)


def stream():
    text = io.StringIO("1")
    return lambda: int(text.getvalue()), lambda n: text.seek(0) or text.write(str(n))


def waiting():
    line = queue.Queue()
    return lambda: line.qsize(), line.put


UNDERSTOOD = {
    "dict": lambda: item({"n": 1}),
    "deque": lambda: item(collections.deque([1]), 0),
    "counter": lambda: item(collections.Counter(n=1)),
    "user dict": lambda: item(collections.UserDict(n=1)),
    "chain map": lambda: item(collections.ChainMap({}, {"n": 1})),
    "bytes": lambda: item(bytearray([1]), 0),
    "numpy": lambda: item(np.ones(1), 0),
    "environment": lambda: text_item(os.environ, "GRADPY_TEST_STATE"),
    "object": lambda: attribute(Box()),
    "slots": lambda: attribute(Slotted()),
    "arguments": lambda: attribute(argparse.Namespace(n=1)),
    "class": lambda: attribute(type("Kind", (), {"n": 1})),
    **{
        each.__name__: each
        for each in (config, event, view, cached, by_keys, by_repr, default, own_class, own_dict, order, member)
    },
    **{each.__name__: each for each in (dispatched, decorated, formatted, proxy, rate, new_attribute)},
}
OTHERS = {
    "array": lambda: item(array.array("i", [1]), 0),
    **{each.__name__: each for each in (record, context, weak, local, picture, stream, waiting)},
}
EITHER = {"logger": logger}  # it takes a lock only when its level has just changed
HOLDERS = UNDERSTOOD | OTHERS | EITHER


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setenv("GRADPY_TEST_STATE", "1")


def changing(make):
    def script(compile):
        read, write = make()
        function = compile(lambda x: x * read())
        for n in 2, 3, 2:
            yield [function(gradpy.ones(1)) for _ in range(4)]
            write(n)

    return script


@pytest.mark.parametrize("name", UNDERSTOOD)
def test_state_that_is_understood_is_replayed(same_as_eager, name):
    assert same_as_eager(changing(UNDERSTOOD[name])) >= 6


@pytest.mark.parametrize("name", OTHERS)
def test_other_state_runs_eagerly_with_one_warning(same_as_eager, name):
    with pytest.warns(UserWarning, match="where capture cannot see") as seen:
        assert same_as_eager(changing(OTHERS[name])) == 0
    assert len(seen) == 1


@settings(max_examples=2 * settings.default.max_examples)
@given(
    st.lists(st.sampled_from(list(HOLDERS)), min_size=1, max_size=3, unique=True),
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 4), st.integers(1, 4)), min_size=1, max_size=6),
    st.booleans(),
)
def test_random_changes_of_random_state(same_as_eager, names, changes, writes_inside):
    def script(compile):
        reads, writes = zip(*(HOLDERS[name]() for name in names))

        @compile
        def function(x):
            for read in reads:
                x = 5 * x + read()
            if writes_inside:
                writes[0](3)
            return x

        for which, n, calls in changes:
            yield [function(gradpy.ones(1)) for _ in range(calls)], [read() for read in reads]
            writes[which % len(writes)](n)

    with warnings.catch_warnings(action="ignore"):
        same_as_eager(script)


def test_a_change_of_order_is_repeated(same_as_eager):
    def script(compile):
        table = collections.OrderedDict(a=1, b=2, c=3)

        @compile
        def function(x):
            table.move_to_end(key := next(iter(table)))
            return x * table[key]

        return [(function(gradpy.ones(1)), list(table)) for _ in range(9)]

    assert same_as_eager(script) >= 5


@pytest.mark.parametrize("name", ["clock", "path", "open", "checkpoint"])
def test_clocks_and_files(same_as_eager, tmp_path, name):
    path = tmp_path / "number"
    readers = {
        "clock": lambda: time.time() > 0,
        "path": lambda: int(path.read_text()),
        "open": lambda: int(np.loadtxt(str(path))),
        "checkpoint": lambda: gradpy.load(str(tmp_path / "saved")),
    }

    def script(compile):
        function, read = compile(lambda x: x * read()), readers[name]
        for n in range(8):
            path.write_text(str(n))
            gradpy.save(gradpy.tensor(n), tmp_path / "saved")
            yield function(gradpy.ones(1))

    with pytest.warns(UserWarning, match="runs eagerly"):
        assert same_as_eager(script) == 0


def test_what_is_within_reach_but_not_used_costs_no_replay(same_as_eager):
    class Model(gradpy.nn.Module):
        def __init__(self):
            super().__init__()
            self.log, self.folder, self.share = (
                logging.getLogger("quiet"),
                pathlib.Path("out"),
                fractions.Fraction(1, 2),
            )
            self.layer0, self.debug = gradpy.nn.Linear(2, 2), False

        def forward(self, x):
            if self.debug:
                (self.folder / f"{time.time()}.txt").write_text(str(x))
            self.log.debug("forward")
            return getattr(self, f"layer{0}")(x) * float(self.share)

    def script(compile):
        model = compile(Model())
        return [model(gradpy.randn(2)) for _ in range(12)]

    assert same_as_eager(script) >= 6


def test_a_patched_layer_and_a_first_hook(same_as_eager, monkeypatch):
    def script(compile):
        layer = gradpy.nn.Tanh()
        function = compile(lambda x: layer(x))
        with monkeypatch.context() as patch:
            yield [function(gradpy.ones(1)) for _ in range(2)]
            patch.setattr(gradpy.nn.Tanh, "forward", lambda self, x: x * 3)
            yield [function(gradpy.ones(1)) for _ in range(2)]

        @compile
        def hooking(layer):
            layer.register_forward_hook(lambda module, args, out: out * 2)

        for _ in range(3):
            hooking(layer := gradpy.nn.Tanh())
            yield layer(gradpy.ones(1))

    assert same_as_eager(script) == 2


def test_harmless_neighbours_cost_no_replay(same_as_eager, tmp_path):
    def script(compile):
        options, model = {"noise": False, "day": datetime.date(2020, 1, 1)}, gradpy.nn.Sequential(gradpy.nn.Tanh())
        with open(tmp_path / "log", "w") as model.log:

            @compile
            def function(x):
                print(end="", file=sys.stderr)
                scale = random.random() if options["noise"] or sys.version_info < (3, len(x)) else 2
                return getattr(model, str(0))(x) * scale

            return [function(gradpy.ones(1)) for _ in range(8)]

    assert same_as_eager(script) >= 5


def test_a_copy_has_fields_that_nobody_names(same_as_eager):
    def script(compile):
        box = Box()
        function = compile(lambda: copy.copy(box))
        for box.n in 1, 1, 2:
            yield vars(function())

    same_as_eager(script)


def test_a_hook_on_a_parameter_that_was_frozen(same_as_eager):
    def script(compile):
        w = gradpy.nn.Parameter(gradpy.ones(1), requires_grad=False)
        function = compile(lambda: gradpy.autograd.grad((w * w).sum(), w) if w.requires_grad else None)
        for change in w.requires_grad_, lambda: w.register_hook(lambda grad: grad * 5), print:
            yield function(), function()
            change()

    assert same_as_eager(script) == 3


def test_an_attribute_on_an_argument(same_as_eager):
    def script(compile):
        function = compile(lambda x: setattr(x, "tag", 5))
        return [function(x := gradpy.ones(1)) or x.tag for _ in range(3)]

    with pytest.warns(UserWarning, match="attribute on an argument"):
        same_as_eager(script)


def test_a_lazy_layer_a_scaler_and_a_checkpoint_around_a_compiled_model(same_as_eager):
    def script(compile):
        lazy, model = compile(gradpy.nn.LazyLinear(2)), compile(gradpy.nn.Sequential(gradpy.nn.Linear(2, 2)))
        optimizer, scaler = gradpy.optim.Adam(model.parameters()), gradpy.GradScaler("cpu")

        @compile
        def step(x):
            optimizer.zero_grad()
            scaler.scale(model(x).sum()).backward()
            scaler.step(optimizer)
            scaler.update()

        for _ in range(6):
            step(x := lazy(gradpy.randn(3)).detach())
            checkpoint(model, x, use_reentrant=False).sum().backward()
        assert not hasattr(step, "explain") or step._plans[0].replays
        return model.state_dict()

    assert same_as_eager(script)
