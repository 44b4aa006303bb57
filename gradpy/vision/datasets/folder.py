"""Data sets that are a folder for each class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gradpy.vision.datasets.vision import Root, Transform, VisionDataset
from gradpy.vision.depth import in_8_bits
from gradpy.vision.images import decoded, is_named, is_pil, pillow, reading

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")

# Jupyter, macOS's zip and file servers leave these about. As classes they would shift every label.
_LITTER = (".ipynb_checkpoints", "__MACOSX", "@eaDir", ".git", ".AppleDouble")
_PLAIN_ERRORS = (OSError, EOFError, SyntaxError, ValueError, RuntimeError)  # decoders raise these, with only a message


def has_file_allowed_extension(filename: str, extensions: str | Sequence[str]) -> bool:
    """Return whether the name ends in one of `extensions`, in upper or lower case."""
    endings = [extensions] if isinstance(extensions, str) else extensions
    return filename.lower().endswith(tuple(each.lower() for each in endings))


def is_image_file(filename: str) -> bool:
    """Return whether the name is that of a picture."""
    return has_file_allowed_extension(filename, IMG_EXTENSIONS)


def default_loader(path: Root) -> Any:
    """Read a picture as an RGB PIL image. One of more than 8 bits is scaled down."""
    with reading(path), pillow().open(path) as image:
        return in_8_bits(decoded(image)).convert("RGB")


pil_loader = default_loader


def _files(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error  # or a folder that cannot be read would count as empty

    found = []
    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [each for each in folders if each not in _LITTER]
        found.append((place, [each for each in names if not each.startswith("._")]))  # macOS's notes on a file
    return (os.path.join(place, name) for place, names in sorted(found) for name in sorted(names))


class DatasetFolder(VisionDataset):
    """The files under `root/<class>/`, at any depth, each read by `loader`. Labels follow the sorted class names.

    A file counts if it has one of `extensions`, or if `is_valid_file` says so. `samples` lists paths and labels.
    """

    def __init__(
        self,
        root: Root,
        loader: Callable[[str], Any],
        extensions: Sequence[str] | None = None,
        transform: Transform = None,
        target_transform: Transform = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.loader, self.extensions = loader, extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        self.samples = self.make_dataset(self.root, self.class_to_idx, extensions, is_valid_file, allow_empty)
        self.targets = [label for _, label in self.samples]

    def find_classes(self, directory: Root) -> tuple[list[str], dict[str, int]]:
        """Return the names of the classes, and the label of each. A subclass may choose others."""
        classes = sorted(each.name for each in os.scandir(directory) if each.is_dir() and each.name not in _LITTER)
        if not classes:
            raise FileNotFoundError(f"Couldn't find any class folder in {directory}: files go in {directory}/<class>/")
        return classes, {name: label for label, name in enumerate(classes)}

    @staticmethod
    def make_dataset(
        directory: Root,
        class_to_idx: dict[str, int],
        extensions: Sequence[str] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> list[tuple[str, int]]:
        """Return the path and the label of every sample."""
        if (extensions is None) == (is_valid_file is None):
            raise ValueError("pass exactly one of extensions and is_valid_file")
        counts = is_valid_file or (lambda path: has_file_allowed_extension(path, extensions or ()))
        folders = {name: os.path.join(directory, name) for name in sorted(class_to_idx)}
        paths = {name: list(filter(counts, _files(at))) if os.path.isdir(at) else [] for name, at in folders.items()}
        if not allow_empty and (empty := [name for name, found in paths.items() if not found]):
            known = f" Supported extensions are: {', '.join(extensions)}" if extensions else ""
            raise FileNotFoundError(f"Found no valid file for the classes {', '.join(empty)} in {directory}.{known}")
        return [(path, class_to_idx[name]) for name, found in paths.items() for path in found]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, target = self.samples[index]
        return self._transformed(self._load(path), target)

    def _load(self, path: str) -> Any:
        try:
            sample = self.loader(path)
        except Exception as error:  # a user's loader keeps its types of exception
            if not is_named(path, error):
                if type(error) in _PLAIN_ERRORS and len(error.args) == 1:
                    raise type(error)(f"cannot read {path}: {error}") from error
                error.add_note(f"The file was {path}")
            raise
        return decoded(sample) if is_pil(sample) else sample


class ImageFolder(DatasetFolder):
    """The pictures under `root/<class>/`, as RGB PIL images. Labels follow the sorted class names."""

    def __init__(
        self,
        root: Root,
        transform: Transform = None,
        target_transform: Transform = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = IMG_EXTENSIONS if is_valid_file is None else None
        super().__init__(root, loader, extensions, transform, target_transform, is_valid_file, allow_empty)
        self.imgs = self.samples
