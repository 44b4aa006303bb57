"""Any damage to a data set's file gives a refusal that names it, or a result, in little memory."""

import io
import pickle
import struct
import tarfile
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradpy.vision.datasets import CIFAR100, idx

ROWS = np.random.default_rng(0).integers(0, 256, (2, 3072), np.uint8)
BATCH, META = {"data": ROWS, "fine_labels": [1, 0]}, pickle.dumps({"fine_label_names": ["a", "b"]})
many = settings(max_examples=4 * settings.default.max_examples)


@st.composite
def damaged(draw, data):
    """Cut short or overwritten, mostly near an end, where the headers are."""
    at = draw(st.integers(0, min(200, len(data) - 1)) | st.integers(-min(60, len(data)), -1)) % len(data)
    noise = draw(st.binary(min_size=1, max_size=4) | st.just(b"\xff\xff\xff\x03"))
    return data[:at] if draw(st.booleans()) else data[:at] + noise + data[at + len(noise) :]


def result_or_refusal(read, path):
    tracemalloc.start()
    try:
        return read()
    except idx.BadFileError as error:
        assert str(error).startswith(str(path))
        return None
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 5_000_000


@many
@given(damaged(b"\0\0\x08\x03" + struct.pack(">3I", 2, 3, 4) + bytes(24)))
def test_idx(tmp_path_factory, contents):
    (path := tmp_path_factory.getbasetemp() / "images.idx").write_bytes(contents)
    images = result_or_refusal(lambda: idx.read(path, 3), path)
    assert images is None or images.tobytes() == contents[16:]


def read_batch(folder, contents):
    (folder / "meta").write_bytes(META)
    (folder / "train").write_bytes(contents)
    return result_or_refusal(lambda: CIFAR100(folder), folder / "train")


@many
@given(st.sampled_from([2, 4, 5]).flatmap(lambda protocol: damaged(pickle.dumps(BATCH, protocol))))
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # about the odd escapes and dtypes that damage spells
def test_cifar_batch(tmp_path_factory, contents):
    data = read_batch(tmp_path_factory.mktemp("cifar"), contents)
    assert data is None or data.data.shape == (2, 32, 32, 3)


@pytest.mark.parametrize("claim", [b"B\0\0\0\x04", b"\x96\0\0\0\x04\0\0\0\0", b"}r\0\0\x40\0"], ids=range(3))
def test_a_cifar_batch_that_claims_much_memory(tmp_path, claim):
    assert read_batch(tmp_path, b"\x80\x05" + claim + b".") is None


def archive(**options):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, **options) as members:
        for name, contents in {"meta": META, "test": pickle.dumps(BATCH), "train": pickle.dumps(BATCH)}.items():
            member = tarfile.TarInfo(f"{CIFAR100.base_folder}/{name}")
            member.size = len(contents)
            members.addfile(member, io.BytesIO(contents))
    return file.getvalue()


def read_archive(folder, contents):
    (path := folder / CIFAR100.filename).write_bytes(contents)
    return result_or_refusal(lambda: CIFAR100(folder), path)


@many
@given(st.integers(0, 2**16), st.integers(0, 7), st.sampled_from([0, 9]))
def test_a_flipped_bit_in_a_cifar_archive_changes_no_pixel(tmp_path_factory, at, bit, level):
    contents, folder = bytearray(archive(mode="w:gz", compresslevel=level)), tmp_path_factory.mktemp("cifar")
    contents[at % len(contents)] ^= 1 << bit
    if data := read_archive(folder, contents):
        assert np.array_equal(data.data.transpose(0, 3, 1, 2).reshape(2, -1), ROWS)
    else:
        assert not list((folder / CIFAR100.base_folder).iterdir())


def test_an_archive_that_claims_a_huge_member(tmp_path):
    member = tarfile.TarInfo(f"{CIFAR100.base_folder}/train")
    member.size = 2**28
    assert read_archive(tmp_path, member.tobuf() + bytes(512)) is None
    assert len(read_archive(tmp_path, archive(mode="w"))) == 2  # a browser has unpacked it
