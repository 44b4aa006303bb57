"""MNIST and Fashion-MNIST."""

from __future__ import annotations

import operator
import os
import warnings
import zlib
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from gradpy._tensor import Tensor
from gradpy.ops.from_data import from_numpy
from gradpy.vision.datasets import idx
from gradpy.vision.datasets.download import download_file
from gradpy.vision.datasets.files import BadFileError
from gradpy.vision.datasets.vision import Root, Transform, VisionDataset
from gradpy.vision.images import pillow

_TRAIN = ("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz")
_TEST = ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz")

# The two data sets have the same file names and sizes, so they are told apart by how each file begins:
# its first labels, or the CRC-32 of its first image.
_BEGINNINGS: dict[tuple[int, ...] | int, str] = {
    (5, 0, 4, 1, 9, 2, 1, 3, 1, 4): "MNIST",
    (7, 2, 1, 0, 4, 1, 4, 9, 5, 9): "MNIST",
    0x90A92752: "MNIST",
    0x7EB3CD06: "MNIST",
    (9, 0, 0, 3, 0, 2, 7, 2, 5, 5): "FashionMNIST",
    (9, 2, 1, 1, 6, 1, 4, 6, 5, 7): "FashionMNIST",
    0xF270BEB5: "FashionMNIST",
    0x52830860: "FashionMNIST",
}


def _recognise(values: np.ndarray) -> str | None:
    return _BEGINNINGS.get(tuple(values[:10].tolist()) if values.ndim == 1 else zlib.crc32(values[0].tobytes()))


class _OtherDataError(RuntimeError):
    """A folder holds one data set where the other was wanted."""


class MNIST(VisionDataset):
    """Handwritten digits: 60,000 for training and 10,000 for testing, each 28 by 28 grey pixels.

    The files are looked for under `root`, and fetched if they are missing and `download` is set. A sample
    is a PIL image and an int, each passed through its transform. `data` (uint8) and `targets` (int64)
    hold all of them, on cpu.
    """

    mirrors: ClassVar[list[str]] = ["https://ossci-datasets.s3.amazonaws.com/mnist/"]
    resources: ClassVar[list[tuple[str, str]]] = [
        (_TRAIN[0], "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        (_TRAIN[1], "d53e105ee54ea40749a09fcbcd1e9432"),
        (_TEST[0], "9fb629c4189551a2d022fa330f9573f3"),
        (_TEST[1], "ec29112dd5afa0611ce80d1b7f02629c"),
    ]
    classes: ClassVar[list[str]] = [
        "0 - zero", "1 - one", "2 - two", "3 - three", "4 - four",
        "5 - five", "6 - six", "7 - seven", "8 - eight", "9 - nine",
    ]  # fmt: skip
    _title = "MNIST"
    _system_folders: tuple[Path, ...] = ()
    _remedy = "Pass download=True"

    def __init__(
        self,
        root: Root,
        train: bool = True,
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        images, labels = self._load(download)
        self.data, self.targets = from_numpy(images), from_numpy(labels.astype(np.int64))

    # The names that older scripts use, whichever the split.
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)

    @property
    def raw_folder(self) -> str:
        """The first place searched, and where downloads go."""
        return os.path.join(self.root, type(self).__name__, "raw")

    @property
    def class_to_idx(self) -> dict[str, int]:
        """The label of each class, by name."""
        return {name: label for label, name in enumerate(self.classes)}

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        # Through NumPy, whose indexing costs far less than a tensor's. Scripts replace both with lists and arrays.
        pixels, labels = (x.numpy() if isinstance(x, Tensor) and x.is_cpu else x for x in (self.data, self.targets))
        row = operator.index(index)
        return self._transformed(pillow().fromarray(np.asarray(pixels[row])), int(labels[row]))

    def _load(self, download: bool) -> tuple[np.ndarray, np.ndarray]:
        raw, names = Path(self.raw_folder), _TRAIN if self.train else _TEST
        folders = [raw, raw.parent, Path(self.root), *self._system_folders]
        passed_over = ""
        for folder in folders:
            missing = [name for name in names if not idx.find(folder, name)]
            if not missing:
                try:
                    found = self._read(folder, names)
                    break
                except _OtherDataError as error:
                    passed_over += f" {error}"
            elif present := {name: path for name in _TRAIN + _TEST if (path := idx.find(folder, name))}:
                # Going on could pair this folder's training set with another's test set.
                published = (_recognise(idx.read(path, 3 if "idx3" in name else 1)) for name, path in present.items())
                if not download or not (folder == raw or all(published)):
                    other = "move its files away" if download else "pass download=True"
                    raise RuntimeError(f"{folder} lacks {' and '.join(missing)}. Add what is missing, or {other}.")
        else:
            if not download:
                raise RuntimeError(
                    f"Dataset not found: {self._title} is not in {' or '.join(map(str, folders))}.{passed_over} "
                    f"{self._remedy}, or put {' and '.join(names)} in {self.root}."
                )
            folder = raw
            self._download(last=names)
            found = self._read(folder, names)
        if passed_over:
            warnings.warn(f"Reading {self._title} from {folder}.{passed_over}", stacklevel=3)
        return found

    def _download(self, last: tuple[str, str]) -> None:
        """Fetch both splits, as scripts ask only once. The wanted one comes last, so a retry finishes the job."""
        raw = Path(self.raw_folder)
        for name, md5 in sorted(self.resources, key=lambda resource: resource[0] in last):
            if not idx.find(raw, name):
                download_file(self.mirrors, name, md5, raw)

    def _read(self, folder: Path, names: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
        image_file, label_file = (idx.find(folder, name) or folder / name for name in names)
        images, labels = idx.read(image_file, 3), idx.read(label_file, 1)
        for path, values in (label_file, labels), (image_file, images):
            if (other := _recognise(values)) not in (None, self._title):
                raise _OtherDataError(f"{path} belongs to {other}, not {self._title}: give each its own folder.")
        if len(images) != len(labels):
            raise BadFileError(label_file, f"has {len(labels):,} labels, but {image_file} has {len(images):,} images")
        if labels.max() >= len(self.classes):
            raise BadFileError(label_file, f"has the label {labels.max()}, but there are {len(self.classes)} classes")
        return images, labels


class FashionMNIST(MNIST):
    """Pictures of clothes, in the format of `MNIST`. Debian's copy is used if `root` has none."""

    mirrors: ClassVar[list[str]] = ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    resources: ClassVar[list[tuple[str, str]]] = [
        (_TRAIN[0], "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
        (_TRAIN[1], "25c81989df183df01b3e8a0aad5dffbe"),
        (_TEST[0], "bef4ecab320f06d8554ea6380940ec79"),
        (_TEST[1], "bb300cfdad3c16e7a12a480ee83cd310"),
    ]
    classes: ClassVar[list[str]] = [
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
    ]  # fmt: skip
    _title = "FashionMNIST"
    _system_folders = (Path("/usr/share/datasets/fashion-mnist"),)
    _remedy = "Pass download=True, install Debian's dataset-fashion-mnist package"
