"""Tensors in the files that gradpy writes as `torch`, and views, mapping and memory in every format."""

import collections
import io
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch
from saved_files import describe, formats, in_pytorch, loaded, torch_saved, written
from test_kept_dtypes import bits, every_dtype, patterns, version
from test_other_formats import contents

import gradpy
from gradpy.serialization import torch_writer


@every_dtype
@pytest.mark.filterwarnings("ignore:GPUs have no float64")
def test_pytorch_gets_every_bit(device, name):
    whole = gradpy.tensor(patterns(name).view(name))
    ours = [whole, whole[1::3], whole[3], whole[:0]]
    *theirs, meta, dtype = in_pytorch([*ours, whole.to("meta"), whole.dtype], weights_only=True, map_location="cpu")
    again = loaded(written(torch_writer.save, ours))
    assert list(map(bits, theirs)) == list(map(bits, ours)) == list(map(bits, again))
    assert meta.is_meta and meta.dtype is dtype is getattr(torch, name)


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("zipped", [True, False])
def test_what_scripts_put_in_checkpoints(protocol, zipped):
    data = written(torch_writer.save, contents(gradpy), pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
    assert zipfile.is_zipfile(io.BytesIO(data)) == zipped
    assert describe(loaded(data)) == describe(contents(gradpy))
    ours, theirs = (torch.load(io.BytesIO(each), weights_only=False) for each in (data, torch_saved(contents(torch))))
    assert describe(ours) == describe(theirs)


def test_a_state_dict_loads_as_weights_and_is_mapped(device, tmp_path):
    state = gradpy.nn.BatchNorm1d(3).state_dict()
    torch_writer.save([state, gradpy.Size([2]), gradpy.device("gpu:1"), {1}, b"\xff"], tmp_path / "a.pt")
    places = []
    torch.load(tmp_path / "a.pt", lambda storage, place: places.append(place) or storage)
    assert set(places) == {"cuda:0" if device == "gpu" else "cpu"}
    theirs, *values = torch.load(tmp_path / "a.pt", "cpu", weights_only=True, mmap=True)
    assert values == [torch.Size([2]), torch.device("cuda:1"), {1}, b"\xff"]
    assert type(theirs) is collections.OrderedDict and theirs._metadata == state._metadata
    assert [(x.tolist(), x.data_ptr() % 64) for x in theirs.values()] == [(x.tolist(), 0) for x in state.values()]


def views(whole):
    return [whole, whole.t(), whole[1:, ::2], whole[2, 3], whole[1].expand(3, 6), whole.detach()]


@formats
@pytest.mark.parametrize("chosen", [slice(None), slice(1, 4), slice(None, None, 5)])
def test_views_and_ties_share_memory(save, device, chosen):
    saved = views(gradpy.arange(24.0).reshape(4, 6))[chosen]
    again = loaded(written(save, dict(zip("abcdef", saved)))).values()
    for each in saved, again:
        next(iter(each)).neg_()
    assert [(describe(x), x.stride()) for x in again] == [(describe(x), x.stride()) for x in saved]


def test_pytorch_keeps_views(device):
    ours = views(gradpy.arange(24.0).reshape(4, 6))
    theirs = in_pytorch(ours, weights_only=True, map_location="cpu")
    for each in ours, theirs:
        each[0].neg_()
    assert [(x.tolist(), x.stride(), x.storage_offset()) for x in theirs] == [
        (x.tolist(), x.stride(), x.storage_offset()) for x in ours
    ]


def test_views_in_a_flat_dict_open_in_other_programs():
    state = dict(zip("abcdef", views(gradpy.arange(24.0, device="cpu").reshape(4, 6))[1:]))
    theirs = safetensors.torch.load(written(gradpy.save, state))
    assert {key: x.tolist() for key, x in theirs.items()} == {key: x.tolist() for key, x in state.items()}


def test_ties_fit_format_1_and_views_need_format_2():
    x, shared = gradpy.ones(4, device="cpu"), []
    values = [[x, x.detach()], [x[:2], x[2:]], [x, x[2:]], [shared, shared], gradpy.nn.ReLU()]
    assert [version(written(gradpy.save, each)) for each in values] == ["1", "1", "2", "2", "2"]


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("convert", ["to_sparse", "to_sparse_csr", "to_sparse_csc"])
def test_sparse_tensors(device, convert):
    values = [[0.0, 1.0, 0.0], [2.0, 0.0, 3.0]]
    ours, theirs = (getattr(lib.tensor(values), convert)() for lib in (gradpy, torch))
    for data in torch_saved([theirs] * 2), *(written(save, [ours] * 2) for save in (gradpy.save, torch_writer.save)):
        again, same = loaded(data, device)
        assert (again.layout, again.device, again.to_dense().tolist()) == (ours.layout, ours.device, values)
        assert same is again and loaded(data, "meta")[0].shape == (2, 3)
    again = in_pytorch(ours, weights_only=True, map_location="cpu")
    assert (again.layout, again.to_dense().tolist()) == (theirs.layout, values)


def test_pytorchs_lazy_conjugates_and_negations():
    conjugated = torch.tensor([1 + 2j]).conj()
    assert [loaded(torch_saved(x)).tolist() for x in (conjugated, conjugated.imag)] == [[1 - 2j], [-2]]


def test_records_with_64_bit_sizes_stay_aligned(monkeypatch, tmp_path):
    monkeypatch.setattr(torch_writer, "_LARGE", 16)
    monkeypatch.setattr(torch_writer, "_PIECE", 16)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    torch_writer.save([gradpy.arange(n, device="cpu") for n in (9, 1, 5)], tmp_path / "a.pt")
    for lib in torch, gradpy:
        tensors = lib.load(tmp_path / "a.pt", mmap=True)
        assert [(x.tolist(), x.numpy().ctypes.data % 64) for x in tensors] == [(list(range(n)), 0) for n in (9, 1, 5)]


def peak_of(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["zip", "legacy", "safetensors", "gradpy"])
def test_loading_takes_little_more_than_the_tensors(kind, tmp_path):
    size, path = 20_000_000, tmp_path / "model"
    if kind == "gradpy":
        gradpy.save({"w": gradpy.ones(size // 4, device="cpu")}, path)
    else:
        state = {"w": torch.ones(size // 4)}
        path.write_bytes(safetensors.torch.save(state) if kind == "safetensors" else torch_saved(state, kind))
    assert peak_of(lambda: gradpy.load(path)) < 1.3 * size
    if kind in ("zip", "safetensors"):
        assert peak_of(lambda: gradpy.load(path, "meta")) < 0.1 * size
        assert peak_of(lambda: gradpy.load(path, mmap=True)) < 0.1 * size
    assert gradpy.load(path, "meta")["w"].is_meta
    assert not gradpy.load(path, mmap=True)["w"].zero_().any()
    assert np.all(gradpy.load(path)["w"].numpy() == 1)  # a write to a mapped tensor does not reach the file


SCRIPT = """
import argparse, torch
import torch.serialization as serialization

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.activation = torch.nn.GRU(2, 2), torch.nn.functional.gelu

    def forward(self, x):
        return self.activation(self.rnn(x)[0])

if "gradpy" not in torch.__version__:
    raise SystemExit("this is PyTorch")
net = serialization.load("theirs.pt", lambda storage, place: serialization.default_restore_location(storage, "cuda:0"))
print(net(torch.ones(1, 2, device="cuda")).tolist())
serialization.save([net, torch.__version__, argparse.Namespace()], "ours.pt")
print(serialization.get_unsafe_globals_in_checkpoint("ours.pt"))
"""


def test_a_script_passes_its_own_model_both_ways(tmp_path, monkeypatch):
    scope = {"__name__": "__main__"}
    with pytest.raises(SystemExit):
        exec(SCRIPT, scope)
    monkeypatch.setattr(sys.modules["__main__"], "Net", scope["Net"], raising=False)
    torch.save(net := scope["Net"](), tmp_path / "theirs.pt")
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "gradpy", "run", "script.py"]
    values, names = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    expected = net(torch.ones(1, 2))
    torch.testing.assert_close(torch.tensor(eval(values)), expected)
    assert eval(names) == ["__main__.Net", "torch.nn.functional.gelu", "torch.nn.modules.rnn.GRU"]
    assert torch.equal(torch.load(tmp_path / "ours.pt", "cpu", weights_only=False)[0](torch.ones(1, 2)), expected)
