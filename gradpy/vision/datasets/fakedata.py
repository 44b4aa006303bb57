"""Random pictures, for trying a script without data."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.ops.from_data import from_numpy
from gradpy.vision.datasets.vision import Transform, VisionDataset
from gradpy.vision.transforms.pixels import to_pil_image


class FakeData(VisionDataset):
    """PIL images of noise, with random labels. A sample depends only on its index plus `random_offset`."""

    def __init__(
        self,
        size: int = 1000,
        image_size: tuple[int, int, int] = (3, 224, 224),
        num_classes: int = 10,
        transform: Transform = None,
        target_transform: Transform = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.size, self.image_size, self.num_classes, self.random_offset = size, image_size, num_classes, random_offset

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if not -self.size <= index < self.size:
            raise IndexError(f"{type(self).__name__} index out of range")
        random = np.random.default_rng((operator.index(index) % self.size + self.random_offset) % 2**64)
        picture = to_pil_image(from_numpy(random.integers(256, size=self.image_size, dtype=np.uint8)))
        # As in torchvision, `target_transform` is given a tensor.
        picture, label = self._transformed(picture, from_numpy(np.array(random.integers(self.num_classes))))
        return picture, label.item() if isinstance(label, Tensor) and label.numel() == 1 else label

    def __len__(self) -> int:
        return self.size
