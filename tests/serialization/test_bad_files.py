import gzip
import io
import json
import pickle
import random
import struct
import tracemalloc

import numpy as np
import pytest
import safetensors.torch
import torch
from saved_files import describe, first_layout, layouts, loaded, torch_saved

import gradpy


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def sample(kind):
    state = {"w": torch.arange(6.0).reshape(2, 3), "half": torch.ones(2, dtype=torch.float16)}
    if kind == "safetensors":
        return safetensors.torch.save(state)
    if kind == "tar":
        return first_layout()
    return torch_saved(state | {"view": state["w"][1], "best": np.float64(0.5), "epoch": 3}, kind)


@pytest.fixture
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["zip", "legacy", "tar", "safetensors"])
def test_a_truncated_file_is_refused(kind):
    data = sample(kind) if kind != "tar" else first_layout().rstrip(b"\0")  # padding is optional
    for length in [*range(40), *random.Random(0).sample(range(len(data)), 100), len(data) - 1]:
        if kind != "tar" or length > 262:  # a shorter one cannot be known for what it was
            with pytest.raises(RuntimeError, match=r"cannot load.*truncated"):
                loaded(data[:length])


def damaged(data, rng):
    start = rng.randrange(len(data))
    noise = rng.choice([bytes([data[start] ^ 1 << rng.randrange(8)]), rng.randbytes(4), b"\xff\xff\xff\x7f", bytes(8)])
    return data[:start] + noise + data[start + rng.choice([len(noise), len(noise), 0, 9]) :]


@pytest.mark.parametrize("kind", ["zip", "legacy", "tar", "safetensors"])
def test_damage_gives_a_refusal_or_a_result_in_little_memory(kind, tmp_path, little_memory):
    data, rng, path, refused = sample(kind), random.Random(0), tmp_path / "model.pt", 0
    expected = describe(loaded(data))
    for _ in range(150):
        path.write_bytes(damaged(data, rng))
        try:
            result = gradpy.load(path, "cpu")
        except RuntimeError as error:
            assert str(error).startswith(f"cannot load {path}: ")
            refused += 1
        else:
            assert kind != "zip" or describe(result) == expected  # only zip has checksums
    assert refused > 30


def with_header(header, length=None):
    text = json.dumps(header).encode()
    return struct.pack("<Q", length or len(text)) + text + bytes(16)


def legacy_with(program):
    data = torch_saved(None, "legacy")
    return data[: data.index(b"\x80\x02N.")] + program + pickle.dumps([], 2)


def recounted(layout, old, new):
    """A file of 77 elements whose pickle says otherwise."""

    class Pickler(pickle._Pickler):
        def save(self, value, *args, **options):
            super().save(new if type(value) is type(old) and value == old else value, *args, **options)

    module = type(pickle)("recounting")
    vars(module).update(vars(pickle), Pickler=Pickler)
    return torch_saved(torch.ones(7, 11), layout, pickle_module=module)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: with_header({}, 2**60), "corrupt"),
        (lambda: with_header({}, 90_000_000), "header should have 90,000,000 bytes"),
        (lambda: with_header({"w": {"dtype": "U8", "shape": [2**33], "data_offsets": [0, 2**33]}}), "but 16 are left"),
        (lambda: with_header({"w": {"dtype": "U8", "shape": [2**33], "data_offsets": [0, 16]}}), "corrupt"),
        (lambda: with_header([1]), "corrupt"),
        (lambda: recounted("zip", 77, 2**33), "308 of its 34,359,738,368 bytes"),
        (lambda: recounted("legacy", 77, 2**33), "two sizes"),
        (lambda: recounted("zip", (7, 11), (2**30, 11)), "the view needs"),
        (lambda: recounted("legacy", (11, 1), (-11, 1)), "not a count"),
        (lambda: legacy_with(b"\x8e" + struct.pack("<Q", 2**33)), "truncated"),
        (lambda: legacy_with(b"cbuiltins\nbytearray\nJ\xff\xff\xff\x7f\x85R."), "corrupt"),
        (lambda: legacy_with(b"cbuiltins\nset\ncbuiltins\nrange\nJ\xff\xff\xff\x7f\x85R\x85R."), "corrupt"),
    ],
)
def test_claims_beyond_the_file_allocate_nothing(make, cause, tmp_path, little_memory):
    (tmp_path / "model.pt").write_bytes(make())
    with pytest.raises(RuntimeError, match=cause):
        gradpy.load(tmp_path / "model.pt")


@pytest.mark.parametrize("kind", ["zip", "legacy", "safetensors"])
def test_an_incomplete_download_is_refused_without_being_read(kind):
    class Counting(io.BytesIO):
        total = 0

        def read(self, size=-1):
            data = super().read(size)
            self.total += len(data)
            return data

    state = {"a": torch.ones(250_000), "b": torch.ones(250_000)}
    file = Counting((safetensors.torch.save(state) if kind == "safetensors" else torch_saved(state, kind))[:-5000])
    with pytest.raises(RuntimeError, match="truncated"):
        gradpy.load(file)
    assert file.total < 100_000


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: bytes(1000), "zeros"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"),
        (lambda: b"\xef\xbb\xbf\r\n<!DOCTYPE html><html><title>404</title>", "web page"),
        (lambda: b'{"error": "Repository not found"}', "text.*Repository not found"),
        (lambda: gzip.compress(sample("zip")), "compressed"),
        (lambda: pickle.dumps({"epoch": 3}), "plain pickle"),
        (lambda: pickle.dumps({"epoch": 3}, 2), "plain pickle"),
        (lambda: written(lambda file: np.save(file, [1])), "numpy.load"),
        (lambda: written(lambda file: np.savez(file, w=[1])), "zip archive of w.npy"),
        (lambda: random.Random(0).randbytes(100), "neither"),
        (lambda: written(lambda file: torch.jit.save(torch.jit.script(torch.nn.ReLU()), file)), "TorchScript"),
        (lambda: torch_saved(torch.eye(2).to_sparse_bsr(1)), "sparse_bsr"),
        (lambda: torch_saved(torch.quantize_per_tensor(torch.ones(1), 1.0, 0, torch.qint8)), "QInt8Storage"),
        (lambda: torch_saved(torch._neg_view(torch.ones(1).expand(2))), "negated"),
        (lambda: with_header({"w": {"dtype": "F4", "shape": [32], "data_offsets": [0, 16]}}), "'w' has .* type F4"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore:.*quantize", "ignore:Sparse")
def test_the_cause_is_named(make, cause):
    data = make()
    with pytest.raises(RuntimeError, match=cause):
        loaded(data)


CALLS = []


def record():
    CALLS.append("called")


class Recording:
    def __reduce__(self):
        return record, ()


@layouts
@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("weights_only", [None, True, False])
def test_no_function_outside_the_list_is_called(layout, protocol, weights_only):
    data = torch_saved([Recording()], layout, pickle_protocol=protocol)
    with gradpy.serialization.safe_globals([record]), pytest.raises(RuntimeError, match=r"test_bad_files\.record"):
        loaded(data, pickle_module=pickle, weights_only=weights_only)
    assert not CALLS


@pytest.mark.parametrize("name", [b"argparse\nNamespace", b"torch\nfloat32", b"torch\nTensor"])
def test_what_the_list_names_cannot_be_changed(name):
    with pytest.raises(RuntimeError, match="sets the state"):
        loaded(legacy_with(b"c" + name + b"\nN}U\x04nameU\x01xs\x86b."))
    assert gradpy.float32.name == "float32"
