"""The meta backend: arrays have shapes and dtypes but no data, so every primitive has nothing to do."""

from __future__ import annotations

import numpy as np

from gradpy.backends.array import Array, Storage
from gradpy.backends.base import Fused
from gradpy.core import devices, dtypes
from gradpy.core.layout import Layout, contiguous


class MetaBackend:
    device = devices.device("meta")
    fused: Fused | None = None

    def empty(self, layout: Layout) -> Array:
        return Array(Storage(self, None, layout.end * layout.dtype.itemsize), layout)

    def upload(self, values: np.ndarray) -> Array:
        return self.empty(contiguous(dtypes.named(values.dtype.name), values.shape))

    def download(self, array: Array) -> np.ndarray:
        raise NotImplementedError(
            "Cannot read the values of a meta tensor: it has no data. Modules leave by to_empty()."
        )

    def receive(self, source: Array) -> Array:
        return self.empty(contiguous(source.layout.dtype, source.layout.shape))

    def _skip(self, *args: object, **kwargs: object) -> None:
        """The caller has already worked out the result's shape, and that is all there is."""

    pointwise = reduce = scan = argsort = matmul = conv = gather = scatter = random = fourier = factor = _skip


META = MetaBackend()
