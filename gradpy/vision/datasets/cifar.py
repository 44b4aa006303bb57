"""CIFAR-10 and CIFAR-100."""

from __future__ import annotations

import gzip
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, ClassVar, cast

import numpy as np

from gradpy.vision.datasets import pickles
from gradpy.vision.datasets.download import download_file
from gradpy.vision.datasets.files import BadFileError, is_gzip
from gradpy.vision.datasets.vision import Root, Transform, VisionDataset
from gradpy.vision.images import pillow


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError:
        raise
    except Exception as error:  # a damaged pickle can raise almost anything
        raise BadFileError(path, f"is not a CIFAR file ({type(error).__name__}: {error})") from None


def _decompressed(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzip(path) else path.open("rb")


class CIFAR10(VisionDataset):
    """Photographs in 10 classes: 50,000 for training and 10,000 for testing, each 32 by 32 RGB pixels.

    The files are looked for under `root`, and fetched if they are missing and `download` is set. A sample is a PIL
    image and an int, each passed through its transform. `data` is a NumPy array of them all, and `targets` a list.
    """

    mirrors: ClassVar[list[str]] = ["https://www.cs.toronto.edu/~kriz/"]
    filename, tgz_md5 = "cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a"
    base_folder = "cifar-10-batches-py"
    _train_files: tuple[str, ...] = tuple(f"data_batch_{i}" for i in range(1, 6))
    _test_file, _meta_file = "test_batch", "batches.meta"
    _labels_key, _names_key = "labels", "label_names"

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
        names = self._train_files if train else (self._test_file,)
        folder = self._find([*names, self._meta_file], download)
        with _blaming(meta := folder / self._meta_file):
            self.classes = [x.decode() if isinstance(x, bytes) else x for x in pickles.read(meta)[self._names_key]]
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        batches = [self._read(folder / name) for name in names]
        self.data = np.ascontiguousarray(np.concatenate([images for images, _ in batches]))
        self.targets = [label for _, labels in batches for label in labels]

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self._transformed(pillow().fromarray(self.data[index]), self.targets[index])

    def _find(self, names: list[str], download: bool) -> Path:
        root = Path(self.root)
        folder, archive = root / self.base_folder, root / self.filename
        for place in folder, root / self.filename.removesuffix(".tar.gz") / self.base_folder, root:
            if all((place / name).is_file() for name in names):
                return place
        if download and not archive.is_file():
            download_file(self.mirrors, self.filename, self.tgz_md5, root)
        if not archive.is_file():
            missing = ", ".join(name for name in names if not (folder / name).is_file())
            raise RuntimeError(
                f"Dataset not found: {folder} lacks {missing}. Pass download=True, or put {self.filename} in {root}."
            )
        self._unpack(archive, folder)
        return folder

    def _unpack(self, archive: Path, folder: Path) -> None:
        """Write the files that are known and missing. No path is taken from the archive."""
        wanted = {f"{self.base_folder}/{x}": folder / x for x in (*self._train_files, self._test_file, self._meta_file)}
        folder.mkdir(exist_ok=True)
        try:
            with _decompressed(archive) as stream, tempfile.TemporaryDirectory(dir=folder) as scratch:
                with tarfile.open(fileobj=stream, mode="r:") as members:
                    for member in members:
                        path = wanted.pop(member.name.removeprefix("./"), None) if member.isfile() else None
                        if path and not path.exists() and (file := members.extractfile(member)):
                            with Path(scratch, path.name).open("wb") as copy:
                                shutil.copyfileobj(file, copy)  # in pieces, whatever size the header claims
                while stream.read(1 << 20):  # gzip compares its checksum only at the end
                    pass
                for whole in list(Path(scratch).iterdir()):  # only now, so that no damaged or half file stays
                    whole.replace(folder / whole.name)
        except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise BadFileError(archive, f"is truncated or corrupt ({error})") from None
        if wanted:
            raise BadFileError(archive, f"lacks {', '.join(wanted)}")

    def _read(self, path: Path) -> tuple[np.ndarray, list[int]]:
        with _blaming(path):
            batch = pickles.read(path)
            images, labels = batch["data"], [int(each) for each in batch[self._labels_key]]
            if images.dtype != np.uint8 or images.shape != (len(labels), 3 * 32 * 32):
                raise ValueError(f"{len(labels)} labels for data of {images.dtype} and shape {list(images.shape)}")
            if strays := set(labels) - set(range(len(self.classes))):
                raise ValueError(f"it has the label {min(strays)}, but there are {len(self.classes)} classes")
        return images.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), labels


class CIFAR100(CIFAR10):
    """Photographs in 100 classes, in the format of `CIFAR10`."""

    filename, tgz_md5 = "cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85"
    base_folder = "cifar-100-python"
    _train_files, _test_file, _meta_file = ("train",), "test", "meta"
    _labels_key, _names_key = "fine_labels", "fine_label_names"
