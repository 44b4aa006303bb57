import argparse
import collections
import dataclasses
import datetime
import enum
import errno
import io
import math
import os
import random
import stat
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from saved_files import describe, formats, loaded, written

import gradpy
from gradpy.serialization import container

FORMAT_1 = Path(__file__).with_name("format1.safetensors")


def format_1_contents():
    """What the fixture holds: one of every kind of node. Neither may ever change."""
    twice = gradpy.tensor([1, 2], dtype=gradpy.int32, device="cpu")
    return {
        "model": collections.OrderedDict(
            weight=gradpy.nn.Parameter(gradpy.tensor([[1.5, -2.0]], device="gpu")),
            mask=gradpy.tensor([True, False], device="gpu"),
        ),
        "twice": [twice, twice],
        "scalar": gradpy.tensor(0.1, dtype=gradpy.float64, device="cpu", requires_grad=True),
        "meta": gradpy.empty(2, 3, device="meta"),
        7: (None, True, 2**70, 1.0, -math.inf, math.nan, "é", b"\x00\xff"),
        (1, "key"): [{1}, frozenset({2}), collections.Counter({3: 4})],
        "types": [gradpy.uint8, gradpy.device("gpu:1"), gradpy.Size([2, 3])],
        "numpy": [np.float16(0.5), np.array([[1], [2]], "uint32")],
    }


def saved(value):
    file = io.BytesIO()
    gradpy.save(value, file)
    return file.getvalue()


def reloaded(value, **options):
    return gradpy.load(io.BytesIO(saved(value)), **options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pt"


def test_format_1_still_opens():
    again = gradpy.load(FORMAT_1)
    assert describe(again) == describe(format_1_contents())
    assert again["twice"][0] is again["twice"][1]


def test_every_kind_of_value_round_trips(path):
    gradpy.save(format_1_contents(), path)
    assert describe(gradpy.load(str(path), weights_only=True)) == describe(format_1_contents())


@pytest.mark.parametrize(
    "value",
    [
        None, -0.0, 1e-320, b"", "\ud800", {}, (), {"type": "tensor"}, {None: 1, 1.5: 2, b"k": 3, "1": 4, 1: 5},
        np.float64(0.1), np.bool_(True), np.array(3), np.zeros((0, 2), "int8"), np.arange(6).reshape(2, 3).T[::-1],
        argparse.Namespace(lr=0.1, out=Path("runs/a"), device=gradpy.device("cpu"), amp=gradpy.bfloat16),
        types.SimpleNamespace(a=[1]), collections.defaultdict(list, loss=[1.0]), collections.deque([1, 2], 5), 1 - 2j,
        range(1, 9, 2), datetime.datetime(2020, 1, 2, 3, 4, tzinfo=datetime.UTC), datetime.date(2020, 1, 2),
        np.array([["cat", "é"]]).T, np.str_("a"), np.str_(""), np.complex64(1j), np.array([], "U3"),
        np.datetime64("2020-01-02"), np.array([1], "m8[3s]"), np.array([None, [1]], object),
        gradpy.ones(1, device="cpu").bfloat16().numpy(),
    ],
    ids=ascii,
)  # fmt: skip
@formats
def test_plain_values(save, value):
    assert describe(loaded(written(save, value))) == describe(value)


@dataclasses.dataclass(slots=True)
class Config:
    width: int = 3


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (gradpy.device("cuda").type, "gpu"),
        ({torch.__version__: enum.IntEnum("Level", "LOW").LOW}, {str(torch.__version__): 1}),
        (enum.StrEnum("Mode", "train").train, "train"),
        (type("Options", (dict,), {})(a=1), {"a": 1}),
        (collections.defaultdict(lambda: 1, a=2), {"a": 2}),
        (Config(), types.SimpleNamespace(width=3)),
    ],
)
@formats
def test_values_of_other_classes_load_as_plain_ones(save, value, expected):
    assert describe(loaded(written(save, value))) == describe(expected)


def test_named_tuples_keep_their_fields():
    again = reloaded([collections.namedtuple("Best", "epoch loss")(3, 0.5), gradpy.tensor([[1, 4]]).max(1)])
    assert repr(again[0]) == "Best(epoch=3, loss=0.5)"
    assert (again[1].values.tolist(), again[1].indices.tolist()) == ([4], [1])


def test_random_states_resume():
    python, legacy, modern, ours = (
        random.Random(0),
        np.random.RandomState(0),
        np.random.default_rng(0),
        gradpy.Generator(),
    )

    def draw():
        return python.random(), legacy.rand(), modern.random(), gradpy.rand(1, generator=ours, device="cpu").item()

    states = reloaded(
        [python.getstate(), legacy.get_state(), modern.bit_generator.state, ours.get_state()], map_location="gpu"
    )
    expected = draw()
    python.setstate(states[0])
    legacy.set_state(states[1])
    modern.bit_generator.state = states[2]
    ours.set_state(states[3])
    assert draw() == expected


def test_a_bytearray_loads_as_bytes():
    assert describe(reloaded(bytearray(b"ab"))) == describe(b"ab")


def test_big_endian_arrays_keep_their_values():
    assert reloaded(np.array([1, 2], ">i4")).tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore:GPUs have no float64")
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64", "float32", "float64"])
def test_tensors_of_every_layout(device, dtype):
    whole = gradpy.arange(24).reshape(4, 6).to(getattr(gradpy, dtype))
    for tensor in whole, whole.t(), whole[1:, ::2], whole[2, 3], whole[:0], whole[1].expand(3, 6):
        again = reloaded(tensor)
        assert describe(again) == describe(tensor)
        assert not again.zero_().any()


def test_a_result_loads_as_a_leaf(device):
    again = reloaded(gradpy.ones(2, requires_grad=True) * 3)
    (again * again).sum().backward()
    assert again.grad.tolist() == [6, 6]
    assert not reloaded(gradpy.nn.Parameter(gradpy.ones(1), requires_grad=False)).requires_grad


def test_names_never_collide():
    keys = ["a.b", "a.b~1", "__metadata__", "", "\ud800", "\ud801", "?", 1, "1"]
    value = {"a": {"b": gradpy.tensor(-1)}} | {key: gradpy.tensor(i) for i, key in enumerate(keys)}
    assert describe(reloaded(value)) == describe(value)


def test_a_flat_state_dict_opens_in_pytorch(device, path):
    tied = gradpy.arange(6.0).reshape(2, 3).t()
    state = collections.OrderedDict({"fc.weight": tied, "head.weight": tied, "bn.count": gradpy.tensor(3)})
    gradpy.save(state, path)
    theirs = safetensors.torch.load_file(path)
    assert {key: each.tolist() for key, each in theirs.items()} == {key: each.tolist() for key, each in state.items()}
    ours = gradpy.load(path)
    assert ours["fc.weight"] is ours["head.weight"]


@pytest.mark.parametrize("metadata", [None, {"format": "pt"}])
def test_other_programs_files_load_as_flat_dicts(path, metadata):
    safetensors.torch.save_file({"w": torch.eye(2), "n": torch.tensor(3)}, path, metadata)
    expected = {"n": gradpy.tensor(3, device="cpu"), "w": gradpy.eye(2, device="cpu")}
    assert describe(gradpy.load(path)) == describe(expected)
    assert gradpy.load(path, "gpu")["w"].is_cuda


@pytest.mark.parametrize(
    ("map_location", "expected"),
    [
        (None, ["gpu", "cpu"]),
        ("cpu", ["cpu", "cpu"]),
        (gradpy.device("cuda"), ["gpu", "gpu"]),
        ("meta", ["meta", "meta"]),
        ({"cuda": "meta"}, ["meta", "cpu"]),
        (lambda tensor, location: tensor, ["cpu", "cpu"]),
        (lambda tensor, location: tensor.cuda() if location == "cpu" else None, ["gpu", "gpu"]),
    ],
)
def test_map_location(map_location, expected):
    tensors = [gradpy.ones(2, device=device, requires_grad=True) for device in ("gpu", "cpu")]
    again = reloaded(tensors, map_location=map_location)
    assert [each.device.type for each in again] == expected
    assert all(each.is_leaf and each.requires_grad for each in again)


def test_gpu_tensors_load_without_a_gpu():
    script = "import gradpy, sys; w = gradpy.load(sys.argv[1])['model']['weight']; print(w.device, w.tolist())"
    env = os.environ | {"GRADPY_DEVICE": "cpu"}
    assert (
        subprocess.check_output([sys.executable, "-c", script, FORMAT_1], env=env, text=True) == "cpu [[1.5, -2.0]]\n"
    )


def test_a_missing_adapter_is_replaced_by_the_current_one():
    tree = '{"type":"tensor","id":0,"device":"gpu:99","requires_grad":false,"entry":"x"}'
    assert gradpy.load(io.BytesIO(container.pack(tree, {"x": np.ones(1, "float32")}))).is_cuda


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (object, "type object"),
        (lambda: enum.Enum("Color", "RED").RED, "Color has no name"),
        (lambda: lambda: 0, "<lambda> has no name"),
        (lambda: type("Net", (gradpy.nn.Module,), {})(), r"Net has no name.*state_dict\(\)"),
        (lambda: (each for each in ()), "type generator"),
        (lambda: np.zeros(1, "i4,i4"), "NumPy's dtype"),
    ],
)
def test_other_values_are_refused_before_the_file_is_touched(path, make, cause):
    gradpy.save("old", path)
    with pytest.raises(TypeError, match=rf"obj\['run'\]\[1\].*{cause}"):
        gradpy.save({"run": [0, make()]}, path)
    assert gradpy.load(path) == "old"


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_no_litter(path, monkeypatch, error):
    def fail(descriptor):
        raise error

    gradpy.save("old", path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        gradpy.save("new", path)
    assert gradpy.load(path) == "old"
    assert list(path.parent.iterdir()) == [path]


posix_only = pytest.mark.skipif(os.name != "posix", reason="needs file modes and named pipes")


@posix_only
def test_permissions_are_those_of_an_ordinary_write(path):
    ordinary = path.with_name("ordinary")
    ordinary.write_bytes(b"")
    gradpy.save(1, path)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    gradpy.save(2, path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_protected_file_is_not_replaced(path, monkeypatch):
    gradpy.save("best", path)
    monkeypatch.setattr(os, "access", lambda checked, mode: checked != path.resolve())  # root may write anything
    with pytest.raises(RuntimeError, match=f"{path.name}: permission denied"):
        gradpy.save("new", path)
    assert gradpy.load(path) == "best"


@posix_only
def test_links_and_pipes_are_written_through(path):
    link, pipe = path.with_name("link"), path.with_name("pipe")
    link.symlink_to(path)
    gradpy.save(1, link)
    assert link.is_symlink() and gradpy.load(path) == 1
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        gradpy.save(2, pipe)
        assert pipe.is_fifo() and gradpy.load(reader) == 2


def test_bad_paths(path):
    with pytest.raises(FileNotFoundError, match=path.name):
        gradpy.load(path)
    with pytest.raises(RuntimeError, match="does not exist"):
        gradpy.save(1, path / "inside")
    with pytest.raises(IsADirectoryError):
        gradpy.save(1, path.parent)
    with pytest.raises(AttributeError, match="path or a binary file"):
        gradpy.save(path.name, {})
    with path.open("w+") as file, pytest.raises(TypeError, match="'rb'"):
        gradpy.load(file)


def test_a_newer_format_is_refused(path):
    path.write_bytes(container.pack("1", {}, container.VERSION + 1))
    with pytest.raises(RuntimeError, match=rf"{path.name}.*version {container.VERSION + 1}.*Upgrade"):
        gradpy.load(path)


def test_every_truncation_is_refused(path):
    data = saved({"w": gradpy.ones(3)})
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(RuntimeError, match=rf"{path.name}.*truncated"):
            gradpy.load(path)


def test_no_flipped_bit_goes_unnoticed():
    data = saved({"w": gradpy.ones(3), "epoch": 3})
    for i in range(len(data)):
        for bit in range(8):
            damaged = data[:i] + bytes([data[i] ^ 1 << bit]) + data[i + 1 :]
            with pytest.raises(RuntimeError, match="cannot load"):
                gradpy.load(io.BytesIO(damaged))
