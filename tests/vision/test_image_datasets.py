import functools
import hashlib
import http.server
import os
import pickle
import shutil
import tarfile
import threading

import numpy as np
import pytest
from PIL import Image

from gradpy.utils.data import DataLoader
from gradpy.vision import transforms
from gradpy.vision.datasets import CIFAR10, CIFAR100, DatasetFolder, ImageFolder

ROWS = np.random.default_rng(0).integers(0, 256, (2, 3072), np.uint8)

# A batch as Python 2 wrote the published ones, with byte strings for text and for the array's memory.
PYTHON_2 = (
    b"\x80\x02}(U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
    b"(K\x01K\x02M\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
    b"\x89T\x00\x18\x00\x00" + ROWS.tobytes() + b"tbU\x06labels](K\x01K\x00eu."
)


def write_cifar(root, batch=PYTHON_2):
    (folder := root / CIFAR10.base_folder).mkdir(parents=True)
    for name in "test_batch", *(f"data_batch_{i}" for i in range(1, 6)):
        (folder / name).write_bytes(batch)
    (folder / "batches.meta").write_bytes(pickle.dumps({"label_names": ["cat", "dog"]}))
    return root


def pack_cifar(root):
    with tarfile.open(write_cifar(root) / CIFAR10.filename, "w:gz") as archive:
        archive.add(root / CIFAR10.base_folder, CIFAR10.base_folder)
    shutil.rmtree(root / CIFAR10.base_folder)
    return root / CIFAR10.filename


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(CIFAR10, "mirrors", [])


@pytest.mark.parametrize(
    "batch",
    [PYTHON_2, *(pickle.dumps({b"data": np.asfortranarray(ROWS), b"labels": np.array([1, 0])}, n) for n in (2, 4, 5))],
    ids=["python 2", "2", "4", "5"],
)
def test_cifar10(tmp_path, batch):
    train, test = CIFAR10(write_cifar(tmp_path, batch)), CIFAR10(tmp_path, False, transforms.PILToTensor(), str)
    assert (train.data.shape, train.targets, train.class_to_idx) == ((10, 32, 32, 3), [1, 0] * 5, {"cat": 0, "dog": 1})
    assert train[0][0].mode == "RGB"
    images, labels = next(iter(DataLoader(test, 2, num_workers=1)))
    assert np.array_equal(images.flatten(1), ROWS) and list(labels) == ["1", "0"]


def test_cifar100(tmp_path):
    (tmp_path / "train").write_bytes(pickle.dumps({"data": ROWS, "fine_labels": [2, 0], "coarse_labels": [0, 0]}))
    (tmp_path / "meta").write_bytes(pickle.dumps({"fine_label_names": ["a", "b", "c"]}))
    assert [label for _, label in CIFAR100(tmp_path)] == [2, 0]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (PYTHON_2[:900], "truncated"),
        (b"<html>", "UnpicklingError"),
        (pickle.dumps({"data": ROWS}), "labels"),
        (pickle.dumps({"data": ROWS, "labels": [0]}), "1 labels"),
        (pickle.dumps({"data": ROWS, "labels": [0, 2]}), "label 2"),
        (pickle.dumps({"data": ROWS.astype(object), "labels": [0, 1]}), "not of integers"),
        (pickle.dumps({"data": os.getcwd}), "getcwd, which is not plain data"),
    ],
    ids=range(7),
)
def test_a_bad_batch_is_named(tmp_path, batch, message):
    with pytest.raises(RuntimeError, match=f"data_batch_1 .*{message}"):
        CIFAR10(write_cifar(tmp_path, batch))


def test_an_archive_is_unpacked_if_it_is_whole(tmp_path):
    with pytest.raises(RuntimeError, match="download=True"):
        CIFAR10(tmp_path)
    whole = (archive := pack_cifar(tmp_path)).read_bytes()
    archive.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(RuntimeError, match=r"tar\.gz is truncated"):
        CIFAR10(tmp_path)
    archive.write_bytes(whole)
    assert len(CIFAR10(tmp_path)) == 10


def test_a_download_is_checked(tmp_path, monkeypatch):
    archive, root = pack_cifar(tmp_path / "served"), tmp_path / "data"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=archive.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(CIFAR10, "mirrors", [f"http://127.0.0.1:{server.server_port}/"])
        with pytest.raises(RuntimeError, match="MD5"):
            CIFAR10(root, download=True)
        assert not list(root.iterdir())
        monkeypatch.setattr(CIFAR10, "tgz_md5", hashlib.md5(archive.read_bytes()).hexdigest())
        assert len(CIFAR10(root, download=True)) == 10
        server.shutdown()
    assert len(CIFAR10(root, train=False)) == 2


def write_files(root, pictures, others=()):
    for name in *pictures, *others:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"other")
    for name, mode in pictures.items():
        Image.new("RGB", (4, 3), "white").convert(mode).save(root / name)
    return root


def test_a_folder_as_people_have_it(tmp_path):
    pictures = {"Zèbre 1/b.JPG": "CMYK", "cat/10.png": "RGBA", "cat/2.jpeg": "L", "cat/deep/1.bmp": "P"}
    litter = [".DS_Store", "notes.txt", "cat/Thumbs.db", "cat/._10.png", "__MACOSX/cat/._2.jpeg"]
    litter += [".ipynb_checkpoints/a.png", "cat/.ipynb_checkpoints/10-checkpoint.png"]
    write_files(tmp_path, pictures, litter)
    (tmp_path / "linked").symlink_to(tmp_path / "cat/deep")
    dataset = ImageFolder(tmp_path, transforms.ToTensor())
    assert (dataset.classes, dataset.targets) == (["Zèbre 1", "cat", "linked"], [0, 1, 1, 1, 2])
    assert [os.path.relpath(path, tmp_path) for path, _ in dataset.imgs] == [*pictures, "linked/1.bmp"]
    images, _ = next(iter(DataLoader(dataset, 5)))
    assert images.shape == (5, 3, 3, 4) and images.min() == 1


def test_folder_mistakes(tmp_path):
    with pytest.raises(FileNotFoundError, match="any class folder"):
        ImageFolder(write_files(tmp_path, {"loose.png": "L"}))
    write_files(tmp_path, {"a/cut.png": "RGB"}, ["a/text.png", "b/notes.txt"])
    with pytest.raises(FileNotFoundError, match="classes b in"):
        ImageFolder(tmp_path)
    os.truncate(tmp_path / "a/cut.png", 45)
    for index, name in enumerate(["cut.png", "text.png"]):
        with pytest.raises(OSError, match=name):
            ImageFolder(tmp_path, allow_empty=True)[index]
    assert list(DatasetFolder(tmp_path, os.path.getsize, is_valid_file=lambda path: "cut" not in path)) == [
        (5, 0),
        (5, 1),
    ]
    with pytest.raises(ValueError, match="extensions"):
        DatasetFolder(tmp_path, str)
