"""The GPU backend: a runtime, with one launcher for each primitive."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Fused
from gradpy.backends.gpu.kernels import (
    attention,
    concat,
    conv,
    factor,
    fourier,
    gather,
    grid_sample,
    histogram,
    matmul,
    max_pool,
    nll_loss,
    normalize,
    pad,
    pointwise,
    pointwise_each,
    random,
    recur,
    reduce,
    resample,
    scan,
    scatter,
    select,
    side_by_side,
    softmax,
    sort,
    statistics,
)
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE
from gradpy.backends.gpu.runtime.regions import pages
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout, contiguous


@lru_cache(maxsize=CACHE_SIZE)
def _can_bind(limits: Limits, layouts: tuple[Layout, ...]) -> bool:
    large = (each for each in layouts if each.end * each.dtype.itemsize > limits.binding_bytes)
    return sum(pages(limits, each) for each in large) + 2 <= limits.bindings  # small ones can share one


class GpuBackend(Runtime):
    pointwise = pointwise.pointwise
    pointwise_each = pointwise_each.pointwise_each
    side_by_side = side_by_side.side_by_side
    reduce = reduce.reduce
    scan = scan.scan
    argsort = sort.argsort
    matmul = matmul.matmul
    conv = conv.conv
    gather = gather.gather
    scatter = scatter.scatter
    random = random.random
    fourier = fourier.fourier
    factor = factor.factor

    select = select.select
    max_bins = histogram.MOST_BINS
    histogram = histogram.histogram
    softmax_grad = softmax.softmax_grad
    softmax = softmax.softmax
    nll_loss = nll_loss.nll_loss
    max_unpool = max_pool.max_unpool
    max_pool = max_pool.max_pool
    concat = concat.concat
    pad = pad.pad
    grid_taps = grid_sample.grid_taps
    grid_sample_grad = grid_sample.grid_sample_grad
    grid_sample = grid_sample.grid_sample
    can_resample = resample.can_resample
    resample = resample.resample
    statistics = statistics.statistics
    can_normalize = normalize.can_normalize
    normalize_grad = normalize.normalize_grad
    normalize = normalize.normalize
    steps_at_once = recur.steps_at_once
    recur_grad = recur.recur_grad
    recur = recur.recur
    can_attend = attention.can_attend
    attend = attention.attend
    attend_grad = attention.attend_grad

    def __init__(self, index: int, adapter: Any) -> None:
        super().__init__(index, adapter)
        self.fused: Fused | None = self

    @property
    def max_row(self) -> int:
        return self.limits.loop

    @property
    def shares_launches(self) -> bool:
        return not self.limits.software  # which would run every call's loads for each of them

    @property
    def max_arrays(self) -> int:
        return self.limits.bindings - 1  # the parameters may need one

    def can_bind(self, *layouts: Layout) -> bool:
        return _can_bind(self.limits, layouts)

    def receive(self, source: Array) -> Array:
        return self.upload(source.storage.backend.download(source))

    def download(self, array: Array) -> np.ndarray:
        layout = array.layout
        if layout.shape and not layout.is_contiguous:
            source, array = array, self.empty(contiguous(layout.dtype, layout.shape))
            self.pointwise(COPY, layout.dtype, [array], [source])
        return self.read(array)
