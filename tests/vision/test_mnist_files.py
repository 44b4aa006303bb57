import functools
import gzip
import hashlib
import http.server
import struct
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradpy
from gradpy.utils.data import DataLoader
from gradpy.vision.datasets import MNIST, FashionMNIST, idx

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 28, 28), np.uint8)
LABELS = np.arange(12, dtype=np.uint8) % 10
MNIST_LABELS = np.array([5, 0, 4, 1, 9, 2, 1, 3, 1, 4, 3, 5], np.uint8)
FASHION_LABELS = np.array([9, 0, 0, 3, 0, 2, 7, 2, 5, 5, 0, 9], np.uint8)
IMAGE_FILE, LABEL_FILE = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def encoded(values, shape=None):
    return struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *shape or values.shape) + values.tobytes()


def write(folder, rename=str, pack=bytes, labels=LABELS):
    for split, count in ("train", 12), ("t10k", 5):
        for kind, values in ("images-idx3", IMAGES), ("labels-idx1", labels):
            path = folder / rename(f"{split}-{kind}-ubyte")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pack(encoded(values[:count])))
    return folder


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test can reach the real mirrors, or Debian's copy."""
    for dataset in MNIST, FashionMNIST:
        monkeypatch.setattr(dataset, "mirrors", [])
        monkeypatch.setattr(dataset, "_system_folders", ())


@pytest.fixture
def served(offline, tmp_path_factory, monkeypatch):
    """The folder behind a loopback server that is MNIST's only mirror."""
    folder = write(tmp_path_factory.mktemp("served"), "{}.gz".format, gzip.compress)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        sums = [(name, hashlib.md5((folder / name).read_bytes()).hexdigest()) for name, _ in MNIST.resources]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(MNIST, "mirrors", [f"http://127.0.0.1:{server.server_port}/"])
        monkeypatch.setattr(MNIST, "resources", sums)
        yield folder
        server.shutdown()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "pattern", ["{0}", "{0}.gz", "{1}", "{1}.gz", "MNIST/raw/{0}.gz", "MNIST/{0}", "{0}/{0}", "{0}/{1}"]
)
def test_every_layout_is_found(tmp_path, pattern, pack):
    write(tmp_path, lambda name: pattern.format(name, name.replace("-idx", ".idx")), pack)
    train, test = MNIST(tmp_path), MNIST(str(tmp_path), train=False)
    assert (train.data.dtype, train.targets.dtype) == (gradpy.uint8, gradpy.int64)
    assert train.data.is_cpu and train.targets.is_cpu
    assert np.array_equal(train.data, IMAGES) and np.array_equal(train.targets, LABELS)
    assert len(test) == 5


def test_samples_and_transforms(tmp_path):
    image, label = FashionMNIST(write(tmp_path))[3]
    assert (image.mode, type(label), label) == ("L", int, 3)
    assert np.array_equal(image, IMAGES[3])
    dataset = FashionMNIST(tmp_path, transform=np.array, target_transform=FashionMNIST.classes.__getitem__)
    images, names = next(iter(DataLoader(dataset, 2)))
    assert np.array_equal(images, IMAGES[:2])
    assert names == ("T-shirt/top", "Trouser") and dataset.class_to_idx["Bag"] == 8


def test_scripts_may_replace_the_samples(tmp_path):
    dataset = MNIST(write(tmp_path))
    dataset.data, dataset.targets = dataset.train_data[2:], dataset.train_labels[2:].tolist()
    image, label = dataset[gradpy.tensor(1)]
    assert (len(dataset), label) == (10, 3) and np.array_equal(image, IMAGES[3])


def test_importing_gradpy_leaves_optional_packages_alone():
    code = "import sys, gradpy; print({'PIL', 'pooch', 'tqdm', 'hypothesis', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_system_copy_comes_after_the_given_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(FashionMNIST, "_system_folders", (write(tmp_path / "system", labels=FASHION_LABELS),))
    assert np.array_equal(FashionMNIST(tmp_path / "none", download=True).targets, FASHION_LABELS)
    assert np.array_equal(FashionMNIST(write(tmp_path / "own")).targets, LABELS)
    with pytest.warns(UserWarning, match="belongs to MNIST"):
        assert np.array_equal(FashionMNIST(write(tmp_path / "digits", labels=MNIST_LABELS)).targets, FASHION_LABELS)
    (tmp_path / "own" / LABEL_FILE).unlink()
    for download in False, True:
        with pytest.raises(RuntimeError, match=f"own lacks {LABEL_FILE}"):
            FashionMNIST(tmp_path / "own", download=download)


@pytest.mark.parametrize(
    ("right", "wrong", "labels"), [(MNIST, FashionMNIST, MNIST_LABELS), (FashionMNIST, MNIST, FASHION_LABELS)]
)
def test_one_data_set_does_not_pass_as_the_other(tmp_path, right, wrong, labels):
    assert len(right(write(tmp_path, labels=labels))) == 12
    with pytest.raises(RuntimeError, match=f"{LABEL_FILE} belongs to {right.__name__}, not"):
        wrong(tmp_path)


def test_missing_data_says_what_to_do(tmp_path):
    with pytest.raises(RuntimeError, match=f"download=True.*dataset-fashion-mnist.*{IMAGE_FILE}"):
        FashionMNIST(tmp_path)


BAD_FILES = {
    "empty": (IMAGE_FILE, b"", "inside its header"),
    "web page": (IMAGE_FILE, b"<!DOCTYPE html><html>", "not an IDX file"),
    "labels for images": (IMAGE_FILE, encoded(LABELS), "holds labels, not images"),
    "images for labels": (LABEL_FILE, encoded(IMAGES), "holds images, not labels"),
    "short": (IMAGE_FILE, encoded(IMAGES)[:-1], "truncated"),
    "long": (IMAGE_FILE, encoded(IMAGES) + b"\0", "too long"),
    "no samples": (IMAGE_FILE, encoded(IMAGES[:0]), "holds no images"),
    "huge claim": (IMAGE_FILE, encoded(IMAGES, (2**32 - 1,) * 3), "truncated"),
    "large claim, packed": (IMAGE_FILE, gzip.compress(encoded(IMAGES, (12_000, 28, 28))), "truncated"),
    "short gzip": (IMAGE_FILE, gzip.compress(encoded(IMAGES))[:-20], "corrupt gzip"),
    "bad checksum": (IMAGE_FILE, gzip.compress(encoded(IMAGES))[:-8] + bytes(8), "corrupt gzip"),
    "counts disagree": (LABEL_FILE, encoded(LABELS[:7]), "7 labels.*12 images"),
    "unknown class": (LABEL_FILE, encoded(LABELS + 1), "label 10"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_named_and_refused_in_little_memory(tmp_path, case):
    name, contents, cause = BAD_FILES[case]
    (write(tmp_path) / name).write_bytes(contents)
    tracemalloc.start()
    try:
        with pytest.raises(RuntimeError, match=f"{name} .*{cause}.*Replace it"):
            MNIST(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@given(st.data())
def test_a_damaged_gzip_is_refused_or_read_right(tmp_path_factory, data):
    contents = bytearray(gzip.compress(encoded(LABELS), mtime=0))
    contents[data.draw(st.integers(0, len(contents) - 1))] ^= data.draw(st.integers(1, 255))
    path = tmp_path_factory.mktemp("damaged") / LABEL_FILE
    path.write_bytes(contents)
    try:
        assert np.array_equal(idx.read(path, 1), LABELS)
    except idx.BadFileError as error:
        assert str(path) in str(error)


def test_one_download_fetches_both_splits(tmp_path, served, capsys):
    assert np.array_equal(MNIST(tmp_path, download=True).data, IMAGES)
    assert "100%" in capsys.readouterr().err
    assert len(MNIST(tmp_path, train=False)) == 5
    MNIST.mirrors.clear()
    assert len(MNIST(tmp_path, download=True)) == 12


@pytest.mark.parametrize("name", [f"{LABEL_FILE}.gz", "t10k-images-idx3-ubyte.gz"])
@pytest.mark.parametrize(
    ("spoil", "cause"), [(lambda path: path.write_bytes(b"x"), "MD5"), (lambda path: path.unlink(), "404")]
)
def test_a_failed_download_leaves_no_file_and_can_be_retried(tmp_path, served, name, spoil, cause):
    good = (served / name).read_bytes()
    spoil(served / name)
    with pytest.raises(RuntimeError, match=f"(?s)Could not download {name}.*{cause}.*put it in"):
        MNIST(tmp_path, download=True)
    assert not (tmp_path / "MNIST" / "raw" / name).exists()
    (served / name).write_bytes(good)
    assert (len(MNIST(tmp_path, download=True)), len(MNIST(tmp_path, train=False))) == (12, 5)
