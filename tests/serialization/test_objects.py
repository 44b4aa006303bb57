"""Which objects load, and that none of them makes loading run code."""

import argparse
import collections
import dataclasses
import datetime
import enum
import functools
import io
import os
import pickle
import random
import subprocess
import sys
import types
import typing
from pathlib import Path

import numpy as np
import pytest
import torch
from saved_files import describe, formats, in_pytorch, loaded, torch_saved, written

import gradpy
from gradpy import serialization
from gradpy.serialization import torch_writer

pytestmark = pytest.mark.usefixtures("on_cpu")
CALLS = []


@pytest.fixture(autouse=True)
def no_calls_yet():
    CALLS.clear()


def record(*args):
    CALLS.append(args)


class Strategy(enum.Enum):
    STEPS = "steps"


class Level(enum.IntEnum):
    LOW = 1


class Mode(enum.StrEnum):
    TRAIN = "train"


@dataclasses.dataclass
class Config:
    width: int = 3
    depth: int = dataclasses.field(default=2, init=False)


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    width: int = 3


class Best(typing.NamedTuple):
    epoch: int


class Options(dict):
    __getattr__ = dict.__getitem__


class Output(collections.OrderedDict):
    pass


class Labels(list):
    pass


class Text(str):
    pass


class State:
    @dataclasses.dataclass
    class Inner:
        rank: int = 0

    def __init__(self):
        record("init")
        self.device, self.inner = gradpy.device("cpu"), State.Inner()

    def __setstate__(self, state):
        record("setstate")
        vars(self).update(state)

    def __eq__(self, other):
        return vars(self) == vars(other)


class Tagged(gradpy.Tensor):
    pass


class Net(gradpy.nn.Module):
    def __init__(self, **attributes):
        super().__init__()
        vars(self).update(attributes)

    def double(self, module, args, output):
        return 2 * output

    def forward(self, x):
        return x


# Each value, and what it loads as unless `weights_only=False`.
PLAINER = [
    (Config(), types.SimpleNamespace(width=3, depth=2)),
    (Frozen(), types.SimpleNamespace(width=3)),
    (Best(3), (3,)),
    (Options(a=1), {"a": 1}),
    (Output(a=1), collections.OrderedDict(a=1)),
    (Labels([1]), [1]),
    (Text("a"), "a"),
    (Level.LOW, 1),
    (Mode.TRAIN, "train"),
]


@formats
@pytest.mark.parametrize(("value", "plainer"), PLAINER, ids=repr)
def test_data_classes_load_as_themselves_or_as_plainer_values(save, value, plainer, monkeypatch):
    data = written(save, value)
    with serialization.safe_globals([type(value)]):
        assert describe(loaded(data)) == describe(value)
    assert describe(loaded(data, weights_only=False)) == describe(in_pytorch(value)) == describe(value)
    assert describe(loaded(torch_saved(value), weights_only=False)) == describe(value)
    assert loaded(data) == plainer and type(loaded(data)) is not type(value)
    monkeypatch.delattr(sys.modules[__name__], type(value).__name__)
    assert loaded(data, weights_only=False) == plainer


@formats
def test_local_classes_load_as_plainer_values(save):
    @dataclasses.dataclass
    class Local:
        width: int

    values = [
        Local(3),
        type("Map", (dict,), {})(a=1),
        enum.IntEnum("N", "A").A,
        collections.defaultdict(lambda: 0, a=2),
    ]
    assert describe(loaded(written(save, values))) == describe([types.SimpleNamespace(width=3), {"a": 1}, 1, {"a": 2}])
    pair, best = loaded(written(save, [collections.namedtuple("Pair", "a b")(1, 2), gradpy.ones(1, 1).max(1)]))
    assert repr(pair) == "Pair(a=1, b=2)" and best.indices.tolist() == [0]
    with pytest.raises(TypeError, match="Local, which has no name"):
        written(save, Net(config=Local(3)))


@formats
def test_what_trainers_save(save):
    arguments = argparse.Namespace(
        state=State(), strategy=Strategy.STEPS, timeout=datetime.timedelta(1), out=Path("runs"), rows=slice(2),
        kind=gradpy.optim.Adam, net=Net, table=collections.OrderedDict, schedule=record, dtype=np.dtype("f4"),
        layout=gradpy.strided, order=gradpy.channels_last, steps=(record, {record: [Net]}), number=float,
    )  # fmt: skip
    CALLS.clear()
    assert loaded(written(save, arguments), weights_only=False) == arguments
    assert not CALLS


@formats
def test_generators_go_on(save):
    generators = random.Random(1), np.random.RandomState(1), np.random.default_rng(1), gradpy.Generator().manual_seed(1)

    def draw(python, legacy, modern, ours):
        spawned = modern.spawn(1)[0].random()
        return python.random(), legacy.randn(), modern.random(), spawned, gradpy.rand(1, generator=ours).item()

    draw(*generators)
    assert draw(*loaded(written(save, generators))) == draw(*generators)


@formats
def test_cycles_and_shared_references(save):
    shared, config, array = [1], Config(), np.ones(2)
    config.width = root = {"a": shared, "b": (shared, config), "c": config, "arrays": [array, array]}
    shared.append(root)
    again = loaded(written(save, root), weights_only=False)
    assert again["a"] is again["b"][0] and again["a"][1] is again is again["c"].width
    assert again["b"][1] is again["c"] and again["arrays"][0] is again["arrays"][1]


@formats
def test_tensors_keep_their_class_and_attributes(save):
    tagged, noted = gradpy.ones(2).as_subclass(Tagged), gradpy.nn.Parameter(gradpy.ones(1))
    tagged.tag, noted.note, noted.callback = "mine", {"decay": 0.0}, lambda: 0
    tagged.callback = lambda: 0
    data = written(save, [tagged, noted])
    assert [type(each) for each in loaded(data)] == [gradpy.Tensor, gradpy.nn.Parameter]
    tagged, noted = loaded(data, weights_only=False)
    assert (type(tagged), vars(tagged), vars(noted)) == (Tagged, {"tag": "mine"}, {"note": {"decay": 0.0}})


@formats
def test_methods_and_functions_need_weights_only_false(save):
    net = Net(activation=gradpy.nn.functional.gelu)
    assert loaded(written(save, net)).activation is gradpy.nn.functional.gelu
    net.register_forward_hook(net.double)
    with pytest.raises(RuntimeError, match=r"Net\.double.*weights_only=False"):
        loaded(written(save, net))
    assert loaded(written(save, net), weights_only=False)(3) == 6


class Finalized:
    def __del__(self):
        pass


class Packed:
    def __getstate__(self):
        return "packed"

    def __setstate__(self, state):
        record(state)


class Constructed:
    def __init__(self, value):
        record(value)

    def __reduce__(self):
        return Constructed, (1,)


@formats
@pytest.mark.parametrize(
    ("make", "weights_only", "cause"),
    [
        (State, None, r"test_objects\.State.*weights_only=False.*safe_globals\(\[State\]\)"),
        (lambda: Strategy.STEPS, True, "Strategy.*weights_only=False"),
        (lambda: Net(config=Config()), None, "Config.*weights_only=False"),
        (lambda: Net(kind=Net), None, "Net.*weights_only=False"),
        (Finalized, False, r"Finalized.*__del__.*safe_globals\(\[Finalized\]\)"),
        (Packed, False, "Packed.*__setstate__"),
        (lambda: Constructed(0), False, "Constructed.*constructor"),
        (lambda: Net(forward=os.getcwd), False, "getcwd.*harm"),
        (lambda: Net(forward=functools.partial(eval, "1")), False, "eval.*harm"),
        (lambda: [subprocess.Popen], False, "Popen.*standard library"),
    ],
)
def test_refusals_name_the_class_and_the_fix(save, make, weights_only, cause):
    data = written(save, make())
    CALLS.clear()
    with pytest.raises(pickle.UnpicklingError, match=cause):
        loaded(data, weights_only=weights_only)
    assert not CALLS


@formats
def test_an_allowed_class_restores_itself(save):
    data = written(save, [Packed(), Constructed(0)])
    CALLS.clear()
    with serialization.safe_globals([Packed, (Constructed, f"{__name__}.Constructed")]):
        assert list(map(type, loaded(data))) == [Packed, Constructed]
    assert CALLS == [("packed",), (1,)]


def test_the_list_of_safe_globals():
    serialization.add_safe_globals([Packed, Packed])
    with serialization.safe_globals([Packed, State]):
        assert serialization.get_safe_globals() == [Packed, State]
    assert serialization.get_safe_globals() == [Packed]
    serialization.clear_safe_globals()
    assert serialization.get_safe_globals() == []


class Metric(Net):
    def __getnewargs__(self):
        return ("a description",)


@formats
def test_a_module_is_made_without_its_new_arguments(save):
    assert loaded(written(save, Metric(count=3))).count == 3


class Eager(gradpy.nn.Module):
    def __setstate__(self, state):
        super().__setstate__(state)
        self.callback()


@formats
@pytest.mark.parametrize("callback", [record, functools.partial(record, 1), State])
def test_no_setstate_can_be_made_to_call_what_the_file_names(save, callback):
    (module := Eager()).callback = callback
    with pytest.raises(RuntimeError, match="would call"):
        loaded(written(save, module), weights_only=False)
    assert not CALLS


@formats
def test_nothing_is_imported(save, tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text("import gradpy\nclass Mine(gradpy.nn.Module): pass")
    monkeypatch.syspath_prepend(tmp_path)
    data = written(save, __import__("my_models").Mine())
    del sys.modules["my_models"]
    with pytest.raises(RuntimeError, match=r"my_models\.Mine, which is not imported"):
        loaded(data, weights_only=False)
    assert "my_models" not in sys.modules


def test_pytorchs_results_and_generators():
    best, generator = loaded(torch_saved([torch.tensor([[1, 4]]).max(1), torch.Generator().manual_seed(1)]))
    assert (best.values.tolist(), best.indices.tolist(), type(generator)) == ([4], [1], gradpy.Generator)


@pytest.mark.filterwarnings("ignore:torch.triangular_solve is deprecated")
def test_named_results_pass_both_ways():
    def results(lib):
        x = lib.tensor([[2.0, 1], [1, 3]])
        found = [x.max(1), x.aminmax(), x.frexp(), x.histogram(2), lib.histogramdd(x, [1, 1]), x.geqrf(), x.svd()]
        found += [lib.linalg.solve_ex(x, x), lib.linalg.lstsq(x, x), lib.triangular_solve(x, x)]
        names = "inv_ex cholesky_ex lu_factor lu_factor_ex ldl_factor ldl_factor_ex lu slogdet qr eigh svd"
        found += [getattr(lib.linalg, name)(x) for name in names.split()]
        layer = lib.nn.AdaptiveLogSoftmaxWithLoss(2, 3, [1], 1)
        return [*found, layer.load_state_dict({}, strict=False), layer(x, lib.tensor([0, 2]))]

    def fields(values):
        return [each.__match_args__ for each in values]

    ours, theirs = results(gradpy), results(torch)
    assert fields(in_pytorch(ours)) == fields(loaded(torch_saved(theirs), weights_only=False)) == fields(theirs)


def test_pytorch_finds_the_functions_of_linalg():
    names = [name for name in gradpy.linalg.__all__ if name.islower() and not hasattr(gradpy, name)] + ["norm"]
    assert in_pytorch([getattr(gradpy.linalg, name) for name in names]) == [getattr(torch.linalg, x) for x in names]


def test_a_refused_value_leaves_the_file_untouched():
    with pytest.raises(pickle.PicklingError, match="<lambda> has no name"):
        torch_writer.save(Net(activation=lambda x: x), file := io.BytesIO())
    assert not file.getvalue()
