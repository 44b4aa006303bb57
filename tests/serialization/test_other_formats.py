import argparse
import collections
import datetime
import io
import os
import types
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from saved_files import describe, first_layout, layouts, loaded, torch_saved

import gradpy


@layouts
def test_views_keep_their_layout_and_share_memory(device, layout):
    whole = torch.arange(24.0).reshape(4, 6)
    views = [whole, whole.t(), whole[1:, ::2], whole[2, 3], whole[4:], whole[1].expand(3, 6), whole]
    ours = loaded(torch_saved(views, layout), device)
    assert ours[0] is ours[-1]
    whole.neg_()
    ours[0].neg_()
    for got, want in zip(ours, views, strict=True):
        assert (got.device.type, got.shape, got.tolist()) == (device, want.shape, want.tolist())
        assert not want.numel() or (got.stride(), got.storage_offset()) == (want.stride(), want.storage_offset())


def contents(lib):
    noted = lib.ones(1, device="cpu")
    noted.note = "an attribute"
    frozen = lib.nn.Parameter(lib.ones(2, device="cpu"), requires_grad=False)
    frozen.note = "an attribute"
    array = np.arange(6, dtype="float32").reshape(2, 3)
    return {
        "tensors": [lib.nn.Parameter(lib.eye(2, device="cpu")), frozen, noted, lib.empty(2, 3, device="meta")],
        "leaf": lib.ones(1, device="cpu", requires_grad=True),
        "args": argparse.Namespace(out=Path("runs/a"), device=lib.device("cuda"), amp=lib.float16, size=lib.Size([2])),
        "numpy": [np.float64(0.5), np.int64(3), np.bool_(True), array, array, array.T, np.array(["a", "bc"])],
        "more numpy": [np.array([1, 2], ">i2"), np.zeros((0, 2)), np.array([None, [1]], object), np.dtype("f4")],
        "random": np.random.RandomState(0).get_state(),
        (1, None): [{1}, frozenset({2}), b"", b"\x00\xff", bytearray(b"a"), 2**70, -0.0, 1j, "é", range(3), ()],
        "collections": [collections.Counter("aab"), collections.defaultdict(list, a=[1]), collections.deque([1], 3)],
        "counts": [collections.defaultdict(int), collections.defaultdict(set), types.SimpleNamespace(a=1)],
        "time": datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
    }


@layouts
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_what_scripts_put_in_checkpoints(layout, protocol):
    ours = loaded(torch_saved(contents(torch), layout, pickle_protocol=protocol), weights_only=True)
    assert describe(ours) == describe(contents(gradpy))
    assert ours["numpy"][3] is ours["numpy"][4] and ours["numpy"][3].flags.writeable


def test_pytorchs_version_is_a_string():
    assert describe(loaded(torch_saved(torch.__version__))) == describe(str(torch.__version__))


@layouts
def test_training_continues_from_pytorchs_checkpoint(layout, tmp_path):
    def start(lib):
        model = lib.nn.Sequential(lib.nn.Linear(3, 4, bias=False), lib.nn.BatchNorm1d(4))
        optimizer = lib.optim.AdamW(model.parameters())
        return model, optimizer, lib.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, 10)

    def train(lib, model, optimizer, scheduler):
        batch = lib.tensor(np.random.default_rng(0).normal(size=(8, 3)).astype("float32"))
        for _ in range(3):
            optimizer.zero_grad()
            (model(batch) - batch[:, :1]).pow(2).mean().backward()
            optimizer.step()
            scheduler.step()
        return np.concatenate([each.flatten().tolist() for each in model.state_dict().values()])

    torch.manual_seed(0)
    theirs, path = start(torch), tmp_path / "run.pth.tar"
    train(torch, *theirs)
    path.write_bytes(torch_saved([part.state_dict() for part in theirs], layout))
    with gradpy.device("cpu"):
        ours, states = start(gradpy), gradpy.load(path, weights_only=False, mmap=True)
        assert states[0]._metadata == theirs[0].state_dict()._metadata
        for part, state in zip(ours, states):
            part.load_state_dict(state)
        np.testing.assert_allclose(train(gradpy, *ours), train(torch, *theirs), atol=1e-5)


@pytest.mark.parametrize("lib", [gradpy, torch])
def test_the_first_layout(lib, tmp_path):
    (tmp_path / "old.pth").write_bytes(first_layout())
    ours = lib.load(tmp_path / "old.pth", weights_only=False)
    assert type(ours["weight"]) is lib.nn.Parameter and ours["weight"].requires_grad
    assert {name: each.tolist() for name, each in ours.items()} == {"weight": [[0, 1, 2], [3, 4, 5]], "mean": [3, 5]}


def rezipped(data, change=lambda name, content: content, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(name.split("/", 1)[1], old.read(name)))
    return file.getvalue()


def test_compressed_big_endian_and_unchecksummed_archives():
    data = torch_saved(torch.tensor([1.5], dtype=torch.bfloat16))
    swapped = rezipped(data, lambda name, content: {"byteorder": b"big", "data/0": content[::-1]}.get(name, content))
    torch.serialization.set_crc32_options(False)
    try:
        unchecked = torch_saved(torch.tensor([1.5]))
    finally:
        torch.serialization.set_crc32_options(True)
    for each in rezipped(data, compression=zipfile.ZIP_DEFLATED), swapped, unchecked:
        assert loaded(each).tolist() == [1.5]


@pytest.mark.parametrize(
    ("saved", "map_location", "expected"),
    [
        ("cuda:0", None, "gpu"),
        ("cuda:7", None, "gpu"),
        ("xpu:0", None, "gpu"),
        ("mps", None, "gpu"),
        ("cpu", None, "cpu"),
        ("cpu", "cuda", "gpu"),
        ("cuda:0", gradpy.device("cpu"), "cpu"),
        ("cuda:0", "meta", "meta"),
        ("cuda:7", {"cuda:0": "meta", "cuda:7": "cpu"}, "cpu"),
        ("cuda:0", {"cuda:1": "cpu"}, "gpu"),
        ("cuda:0", lambda storage, location: storage, "cpu"),
        ("cuda:3", lambda storage, location: storage.cuda() if location == "cuda:3" else storage, "gpu"),
    ],
)
def test_map_location(monkeypatch, saved, map_location, expected):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: saved)
    ours = loaded(torch_saved(torch.nn.Parameter(torch.ones(2))), map_location)
    assert ours.device == gradpy.device(expected) and ours.is_leaf and ours.requires_grad


def test_a_bad_map_location_is_not_blamed_on_the_file():
    with pytest.raises(TypeError, match="map_location must return"):
        loaded(torch_saved(torch.ones(1)), lambda storage, location: "cpu")
    with pytest.raises(RuntimeError, match=r"^Expected one of"):
        loaded(torch_saved(torch.ones(1)), "tpu")


def test_strings_and_arrays_from_python_2():
    array = b"cnumpy.core.multiarray\nscalar\ncnumpy\ndtype\nU\x02i2\x85RK\x03U\x01<\x86bU\x02\xff\x80\x86R"
    data = rezipped(torch_saved(0), lambda name, old: b"U\x01\xe9" + array + b"\x86." if name == "data.pkl" else old)
    assert loaded(data, encoding="latin1") == ("é", -32513)
    assert loaded(data)[1] == -32513


@layouts
def test_files_are_read_from_where_they_stand_and_from_pipes(layout):
    data = torch_saved(torch.arange(3), layout)
    file = io.BytesIO(b"prefix" + data)
    file.seek(6)
    reader, writer = os.pipe()
    os.write(writer, data)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert gradpy.load(file).tolist() == gradpy.load(pipe).tolist() == [0, 1, 2]


def test_legacy_checkpoints_may_follow_one_another():
    file = io.BytesIO(b"".join(torch_saved([torch.tensor(i), torch.ones(i)], "legacy") for i in range(3)))
    assert [gradpy.load(file)[0].item() for _ in range(3)] == [0, 1, 2]
