"""The cpu backend, in NumPy. It serves data loading, float64 and numeric gradient checks."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gradpy.backends import cpu_factor
from gradpy.backends.array import Array, Storage
from gradpy.backends.base import COPY, BadIndexError, ConvPass, Distribution, Fold, Fused, Lookup, Reduction
from gradpy.core import devices, dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.core.window import Window
from gradpy.formula.expr import evaluate
from gradpy.formula.formula import Formula

# Tensors overflow and make NaN silently.
_quiet = np.errstate(all="ignore")


def _view(array: Array) -> np.ndarray:
    dtype, shape, strides, offset = array.layout.fields
    if dtype is dtypes.position:
        return _addresses(array.layout)
    if 0 in shape:
        return np.empty(shape, dtype._numpy)
    size = dtype.itemsize
    return np.ndarray(shape, dtype._numpy, array.storage.data, offset * size, [stride * size for stride in strides])


def _whole(array: Array) -> np.ndarray:
    """All of an array's storage, in the array's dtype."""
    dtype = array.layout.dtype
    return _view(Array(array.storage, contiguous(dtype, (array.storage.data.nbytes // dtype.itemsize,))))


def _load(array: Array) -> np.ndarray:
    return dtypes.converted(_view(array), dtypes.accumulator(array.layout.dtype))


def _store(out: Array, values: np.ndarray) -> None:
    dtype = out.layout.dtype
    plain = dtype._compute is dtype and values.dtype.kind != "c"
    np.copyto(_view(out), values if plain else dtypes.converted(values, dtype), casting="unsafe")


@contextlib.contextmanager
def _filling(out: Array) -> Iterator[np.ndarray]:
    """Where to add up a result: in its own memory, unless that would round at every step."""
    dtype, shape, _, _ = out.layout.fields
    result = np.empty(shape, dtype._compute._numpy) if dtype._narrow_float else _view(out)
    yield result
    if dtype._narrow_float:
        _store(out, result)


def _addresses(layout: Layout) -> np.ndarray:
    grids = np.indices(layout.shape, np.int64, sparse=True)
    total = sum(grid * stride for grid, stride in zip(grids, layout.strides) if stride)
    return np.broadcast_to(np.asarray(total + layout.offset, np.int64), layout.shape)


def _visited(table: Array, lookup: Lookup, indices: Sequence[Array]) -> np.ndarray:
    addresses = _addresses(lookup.base.replace(offset=table.layout.offset))
    for array, (size, stride) in zip(indices, lookup.axes):
        index = _view(array).astype(np.int64, copy=False)
        bad = (index < (-size if lookup.wrap else 0)) | (index >= size)
        if bad.any():
            raise BadIndexError.of(lookup.op, int(index[bad].flat[0]), size)
        addresses = addresses + np.where(index < 0, index + size, index) * stride
    return addresses


def _convolve(
    which: ConvPass, x: np.ndarray, w: np.ndarray, y: np.ndarray, bias: Any, window: Window, groups: int
) -> None:
    def grouped(values: np.ndarray, dim: int) -> np.ndarray:
        shape = values.shape
        return values.reshape(*shape[:dim], groups, shape[dim] // groups, *shape[dim + 1 :])

    images, weights, results = grouped(x, 1), grouped(w, 0), grouped(y, 1)
    (top, left), (height, width) = window.padding, images.shape[-2:]
    padded = np.zeros((*images.shape[:-2], height + 2 * top, width + 2 * left), images.dtype)
    inside = padded[..., top : top + height, left : left + width]
    if which != "input_grad":
        inside[...] = images
    if which == "forward":
        results[...] = 0 if bias is None else grouped(bias, 0)[..., None, None]
    for tap in np.ndindex(window.size):  # one matrix product for each position in the window
        rows, columns = (
            slice(at * dilation, at * dilation + count * stride, stride)
            for at, dilation, stride, count in zip(tap, window.dilation, window.stride, results.shape[-2:])
        )
        seen, weight = padded[..., rows, columns], weights[..., tap[0], tap[1]]
        if which == "forward":
            results += np.einsum("ngchw,goc->ngohw", seen, weight, optimize=True)
        elif which == "input_grad":
            seen += np.einsum("ngohw,goc->ngchw", results, weight, optimize=True)
        else:
            weight[...] = np.einsum("ngohw,ngchw->goc", results, seen, optimize=True)
    if which == "input_grad":
        images[...] = inside if bias is None else inside + grouped(bias, 0)[..., None, None]


class CpuBackend:
    device = devices.device("cpu")
    fused: Fused | None = None

    def empty(self, layout: Layout) -> Array:
        data = np.empty(layout.end, layout.dtype._numpy)
        return Array(Storage(self, data, data.nbytes), layout)

    def share(self, values: np.ndarray) -> Array:
        """An array over the memory of `values`."""
        dtype = dtypes.named(values.dtype.name)
        if not values.dtype.isnative or any(s < 0 or s % dtype.itemsize for s in values.strides):
            raise ValueError(
                "a tensor cannot share the memory of an array with negative strides, partial strides or "
                "foreign byte order: pass a copy, or use gradpy.tensor()"
            )
        layout = Layout(dtype, values.shape, tuple(s // dtype.itemsize for s in values.strides))
        bits = values.view(layout.as_bits().dtype._numpy)  # `as_strided` knows only NumPy's own types
        data = as_strided(bits, (layout.end,), (dtype.itemsize,)).view(values.dtype)
        return Array(Storage(self, data, data.nbytes), layout)

    def upload(self, values: np.ndarray) -> Array:
        array = self.empty(contiguous(dtypes.named(values.dtype.name), values.shape))
        _view(array)[...] = values
        return array

    def download(self, array: Array) -> np.ndarray:
        return _view(array)

    def receive(self, source: Array) -> Array:
        values = source.storage.backend.download(source)
        return self.upload(values) if source.storage.backend is self else self.share(values)

    @_quiet
    def pointwise(
        self, formula: Formula, dtype: dtypes.dtype, outs: Sequence[Array], args: Sequence[Array | dtypes.Scalar]
    ) -> None:
        computed = dtype if formula is COPY else dtype._compute

        def typed(value: Any) -> np.ndarray:
            return dtypes.converted(np.asarray(value), computed)

        inputs = [typed(_view(arg) if isinstance(arg, Array) else arg) for arg in args]
        results = evaluate(formula.outputs, inputs, typed, lambda op, *values: typed(op.numpy(*values)))
        if len(outs) > 1:  # a result may be an input that an earlier write would change
            results = [result.copy() for result in results]
        for out, result in zip(outs, results):
            _store(out, result)

    @_quiet
    def reduce(self, op: Reduction, x: Array, dims: Shape, out: Array, where: Array | None = None) -> None:
        values, shape = _load(x), out.layout.shape
        if op in ("sum", "mean", "prod"):
            dtype = out.layout.dtype
            wide = dtypes.promote_types(dtype, dtypes.float64) if dtype._inexact else dtype  # NumPy adds naively
            total = (np.prod if op == "prod" else np.sum)(values, dims, wide._numpy)
            count = math.prod(values.shape[dim] for dim in dims)
            _store(out, np.reshape(total / count if op == "mean" else total, shape))
            return
        _store(out, np.reshape((np.max if op == "max" else np.min)(values, dims), shape))
        if where is not None and out.layout.numel:
            rows = np.moveaxis(values, dims, range(-len(dims), 0)).reshape(out.layout.numel, -1)
            _view(where)[...] = (np.argmax if op == "max" else np.argmin)(rows, 1).reshape(shape)

    @_quiet
    def scan(self, op: Literal["sum", "prod"], x: Array, out: Array) -> None:
        _store(
            out, (np.cumsum if op == "sum" else np.cumprod)(_load(x), 1, dtypes.accumulator(out.layout.dtype)._numpy)
        )

    def argsort(self, x: Array, descending: bool, out: Array) -> None:
        values = _load(x)
        if descending:  # sorting the mirrored row keeps equal values in order
            _view(out)[...] = values.shape[1] - 1 - np.argsort(values[:, ::-1], kind="stable")[:, ::-1]
        else:
            _view(out)[...] = np.argsort(values, kind="stable")

    @_quiet
    def matmul(self, a: Array, b: Array, bias: Array | None, out: Array) -> None:
        with _filling(out) as result:
            np.matmul(_load(a), _load(b), out=result)
            if bias is not None:
                result += _load(bias)

    @_quiet
    def conv(
        self, which: ConvPass, x: Array, w: Array, y: Array, bias: Array | None, window: Window, groups: int
    ) -> None:
        out = {"forward": y, "input_grad": x, "weight_grad": w}[which]
        with _filling(out) as result:
            given = [result if each is out else _load(each) for each in (x, w, y)]
            _convolve(which, given[0], given[1], given[2], None if bias is None else _load(bias), window, groups)

    def gather(self, source: Array, lookup: Lookup, indices: Sequence[Array], out: Array) -> None:
        _view(out)[...] = _whole(source)[_visited(source, lookup, indices)]

    @_quiet
    @_quiet
    def scatter(
        self, target: Array, lookup: Lookup, indices: Sequence[Array], values: Array, accumulate: bool, op: Fold = "sum"
    ) -> None:
        addresses, flat = (
            _visited(target, lookup, indices).ravel(),
            dtypes.converted(_view(values), target.layout.dtype).ravel(),
        )
        if accumulate:
            {"sum": np.add, "max": np.maximum, "min": np.minimum}[op].at(_whole(target), addresses, flat)
        else:
            _whole(target)[addresses] = flat

    def random(self, distribution: Distribution, seed: int, draw: int, out: Array) -> None:
        generator, result = host_generator(seed, draw), _view(out)
        if distribution == "bits":
            result[...] = generator.integers(0, np.iinfo(result.dtype).max, result.shape, endpoint=True)
        else:
            sample = generator.random if distribution == "uniform" else generator.standard_normal
            result[...] = sample(result.shape, result.dtype)

    @_quiet
    def fourier(self, x: Array, size: int, inverse: bool, scale: float, out: Array) -> None:
        values = _load(x).astype(np.complex128)
        sums = np.fft.ifft(values, size, 1, norm="forward") if inverse else np.fft.fft(values, size, 1)
        _store(out, sums[:, : out.layout.shape[1]] if scale == 1 else sums[:, : out.layout.shape[1]] * scale)

    factor = cpu_factor.factor


def host_generator(seed: int, draw: int) -> np.random.Generator:
    """The NumPy generator for one draw of a seed."""
    return np.random.Generator(np.random.Philox(key=seed << 64 | draw))


CPU = CpuBackend()
