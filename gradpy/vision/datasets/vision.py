"""What the image data sets share."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from gradpy.utils.data import Dataset

Root = str | os.PathLike[str]
Transform = Callable[[Any], Any] | None


class VisionDataset(Dataset[tuple[Any, Any]]):
    """A data set under `root`, whose images go through `transform` and whose labels through `target_transform`.

    `transforms` takes both at once, and is for a subclass to apply.
    """

    def __init__(
        self,
        root: Root | None = None,
        transforms: Callable[[Any, Any], tuple[Any, Any]] | None = None,
        transform: Transform = None,
        target_transform: Transform = None,
    ) -> None:
        if transforms is not None and (transform is not None or target_transform is not None):
            raise ValueError("pass either transforms, or transform and target_transform")
        self.root: Any = None if root is None else os.path.expanduser(root)
        self.transform, self.target_transform, self._joint = transform, target_transform, transforms

    @property
    def transforms(self) -> Callable[[Any, Any], tuple[Any, Any]] | None:
        """A function of an image and its label, or None if there is no transform."""
        return self._joint or (None if self.transform is self.target_transform is None else self._transformed)

    @transforms.setter
    def transforms(self, function: Callable[[Any, Any], tuple[Any, Any]] | None) -> None:
        self._joint = function

    def _transformed(self, image: Any, target: Any) -> tuple[Any, Any]:
        return (
            image if self.transform is None else self.transform(image),
            target if self.target_transform is None else self.target_transform(target),
        )

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def __repr__(self) -> str:
        split = f", train={self.train}" if hasattr(self, "train") else ""
        return f"{type(self).__name__}({self.root!r}{split}) with {len(self)} samples"
