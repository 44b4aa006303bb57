"""The backend of tensors under `vmap`. An array has the layout of one sample, and its storage holds them all.

So views, writes in place and gradients need to know nothing of batching: only the calls of a backend do.
"""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np

from gradpy.backends.array import Array, Storage
from gradpy.backends.base import COPY, Backend, ConvPass, Distribution, Fold, Fused, Lookup, Reduction
from gradpy.backends.factoring import Factoring
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.core.window import Window
from gradpy.formula.formula import Formula

_ADD = Formula("add", lambda a, b: a + b, 2)
_numbers = itertools.count()

ESCAPED = "vmap: a tensor has escaped from the function, where it stood for one sample. Return it instead."


class Level:
    """One call of `vmap`. It lives on in the graph that the call has recorded."""

    def __init__(self, size: int, randomness: str, reverse: int) -> None:
        self.size, self.randomness = size, randomness
        self.reverse = reverse  # how many calls of `func.vjp` enclose it
        self.number = next(_numbers)
        self.ended = False
        self.made: weakref.WeakSet[Storage] = weakref.WeakSet()  # inside the call, so each sample may have its own


class Samples(NamedTuple):
    """The `data` of a batched storage."""

    storage: Storage
    steps: dict[Level, int]  # the bytes from one sample to the next


def base_of(backend: Any) -> Backend:
    """The backend that does the work."""
    return backend.base if type(backend) is Batched else backend


def levels_of(backend: Any) -> tuple[Level, ...]:
    return backend.levels if type(backend) is Batched else ()


_known: weakref.WeakValueDictionary[tuple[Any, ...], Batched] = weakref.WeakValueDictionary()


def batched(base: Backend, levels: Iterable[Level]) -> Backend:
    """The one backend for these levels."""
    ordered = tuple(sorted(set(levels), key=lambda each: each.number))
    return _known.setdefault((base, *[each.number for each in ordered]), Batched(base, ordered)) if ordered else base


def samples_of(storage: Storage) -> Samples:
    return storage.data if type(storage.backend) is Batched else Samples(storage, {})


class Batched:
    """Makes each call once, with a leading dimension for each level. An input may lack some of the levels."""

    fused: Fused | None = None

    def __init__(self, base: Backend, levels: tuple[Level, ...]) -> None:
        self.base, self.levels, self.device = base, levels, base.device
        self.sizes = tuple(each.size for each in levels)
        self.count = math.prod(self.sizes)

    def whole(self, array: Array) -> Array:
        """All the samples, as an array of the base."""
        dtype, shape, strides, offset = array.layout.fields
        storage, steps = (
            Samples(Storage(self.base, None), {}) if dtype is dtypes.position else samples_of(array.storage)
        )
        if 0 not in shape and any(each % dtype.itemsize for each in steps.values()):
            raise RuntimeError(f"vmap: the samples of a tensor that is viewed as {dtype} must be whole elements apart")
        leading = tuple(steps.get(each, 0) // dtype.itemsize for each in self.levels)
        return Array(storage, Layout(dtype, self.sizes + shape, leading + strides, offset))

    def _copy(self, target: Array, source: Array) -> None:
        self.base.pointwise(COPY, source.layout.dtype, [target], [source])

    def _read(self, array: Array, shape: Shape) -> Array:
        """An array of the base as a contiguous one of another shape."""
        if not array.layout.is_contiguous:
            source, array = array, self.base.empty(contiguous(array.layout.dtype, array.layout.shape))
            self._copy(array, source)
        return array.reshaped(shape)

    @contextmanager
    def _written(self, array: Array, shape: Shape) -> Iterator[Array]:
        """The same for a result."""
        layout = array.layout
        result = array if layout.is_contiguous else self.base.empty(contiguous(layout.dtype, layout.shape))
        yield result.reshaped(shape)
        if result is not array:
            self._copy(array, result)

    def _folded(self, array: Array) -> tuple[Array, Shape]:
        """The whole array, and its shape with the samples merged into the first dimension."""
        first, *rest = array.layout.shape
        return self.whole(array), (self.count * first, *rest)

    def empty(self, layout: Layout) -> Array:
        nbytes = layout.numel * layout.dtype.itemsize
        whole = self.base.empty(contiguous(layout.dtype, (*self.sizes, layout.numel)))
        steps = {level: stride * layout.dtype.itemsize for level, stride in zip(self.levels, whole.layout.strides)}
        return Array(Storage(self, Samples(whole.storage, steps), nbytes), layout)

    def upload(self, values: np.ndarray) -> Array:
        return self.base.upload(values)

    def download(self, array: Array) -> NoReturn:
        if any(each.ended for each in self.levels):
            raise RuntimeError(ESCAPED)
        raise RuntimeError(
            "vmap: cannot read the values of a batched tensor, as item(), an `if`, or an op whose result's shape "
            "depends on them would. Use where()."
        )

    def receive(self, source: Array) -> Array:
        origin: Any = source.storage.backend
        arrived = self.base.receive(origin.whole(source))
        steps = [stride * source.layout.dtype.itemsize for stride in arrived.layout.strides]
        layout = contiguous(source.layout.dtype, source.layout.shape)
        samples = Samples(arrived.storage, dict(zip(self.levels, steps)))
        return Array(Storage(self, samples, layout.numel * layout.dtype.itemsize), layout)

    def pointwise(
        self, formula: Formula, dtype: dtypes.dtype, outs: Sequence[Array], args: Sequence[Array | dtypes.Scalar]
    ) -> None:
        shape = outs[0].layout.shape
        given = [self.whole(Array(x.storage, x.layout.expand(shape))) if isinstance(x, Array) else x for x in args]
        self.base.pointwise(formula, dtype, [self.whole(each) for each in outs], given)

    def reduce(self, op: Reduction, x: Array, dims: Shape, out: Array, where: Array | None = None) -> None:
        with self._written(self.whole(out), self.sizes + out.layout.shape) as result:
            shifted = tuple(dim + len(self.sizes) for dim in dims)
            self.base.reduce(op, self.whole(x), shifted, result, where and self.whole(where))

    def scan(self, op: Literal["sum", "prod"], x: Array, out: Array) -> None:
        with self._written(*self._folded(out)) as result:
            self.base.scan(op, self._read(*self._folded(x)), result)

    def argsort(self, x: Array, descending: bool, out: Array) -> None:
        with self._written(*self._folded(out)) as result:
            self.base.argsort(self._read(*self._folded(x)), descending, result)

    def fourier(self, x: Array, size: int, inverse: bool, scale: float, out: Array) -> None:
        with self._written(*self._folded(out)) as result:
            self.base.fourier(self._read(*self._folded(x)), size, inverse, scale, result)

    def factor(self, task: Factoring, outs: Sequence[Array], args: Sequence[Array]) -> None:
        results = [Array(whole.storage, whole.layout.reshape(shape)) for whole, shape in map(self._folded, outs)]  # type: ignore[arg-type]
        self.base.factor(task, results, [self._read(*self._folded(each)) for each in args])

    def matmul(self, a: Array, b: Array, bias: Array | None, out: Array) -> None:
        shared_bias = bias if bias and _is_shared(bias) else None
        if _is_shared(b) and len(b.layout.shape) == 2:  # all the rows make one large product
            with self._written(*self._folded(out)) as result:
                self.base.matmul(self._read(*self._folded(a)), b, shared_bias, result)
        else:
            with self._written(self.whole(out), self.sizes + out.layout.shape) as result:
                self.base.matmul(self.whole(a), self.whole(b), shared_bias, result)
        if bias and not shared_bias:
            self.pointwise(_ADD, dtypes.accumulator(out.layout.dtype), [out], [out, bias])

    def conv(
        self, which: ConvPass, x: Array, w: Array, y: Array, bias: Array | None, window: Window, groups: int
    ) -> None:
        """With one weight, the samples are more images. With a weight each, they are more groups of channels."""
        if not self.count:
            return
        if _is_shared(w) and (bias is None or _is_shared(bias)):
            arranged = [self._folded(x), (w, w.layout.shape), self._folded(y)]
        else:
            arranged = [self._as_channels(x), self._folded(w), self._as_channels(y)]
            bias, groups = bias and self._read(*self._folded(bias)), groups * self.count
        place = ("input_grad", "weight_grad", "forward").index(which)
        with self._written(*arranged[place]) as result:
            x, w, y = (result if i == place else self._read(*each) for i, each in enumerate(arranged))
            self.base.conv(which, x, w, y, bias, window, groups)

    def _as_channels(self, images: Array) -> tuple[Array, Shape]:
        whole, count, (batch, channels, *rest) = self.whole(images), len(self.sizes), images.layout.shape
        order = [count, *range(count), *range(count + 1, len(whole.layout.shape))]
        return Array(whole.storage, whole.layout.permute(order)), (batch, self.count * channels, *rest)

    def _walk(self, array: Array, lookup: Lookup) -> tuple[Array, Lookup]:
        whole, (dtype, shape, strides, offset) = self.whole(array), lookup.base.fields
        base = Layout(dtype, self.sizes + shape, whole.layout.strides[: len(self.sizes)] + strides, offset)
        return whole, lookup._replace(base=base)

    def gather(self, source: Array, lookup: Lookup, indices: Sequence[Array], out: Array) -> None:
        self.base.gather(*self._walk(source, lookup), [self.whole(each) for each in indices], self.whole(out))

    def scatter(
        self, target: Array, lookup: Lookup, indices: Sequence[Array], values: Array, accumulate: bool, op: Fold = "sum"
    ) -> None:
        given = [self.whole(each) for each in indices]
        self.base.scatter(*self._walk(target, lookup), given, self.whole(values), accumulate, op)

    def random(self, distribution: Distribution, seed: int, draw: int, out: Array) -> None:
        self.base.random(distribution, seed, draw, self.whole(out))


def whole(array: Array) -> Array:
    """An array with a leading dimension for each of its levels."""
    backend = array.storage.backend
    return backend.whole(array) if isinstance(backend, Batched) else array


def _is_shared(array: Array) -> bool:
    return type(array.storage.backend) is not Batched


def widen(array: Array, backend: Backend, op: str) -> None:
    """Give each sample of `backend` a copy of the storage of an array that is about to be written. Its views follow."""
    storage, dtype = array.storage, array.layout.dtype
    added = set(levels_of(backend)) - set(levels_of(storage.backend))
    if not all(each.ended or storage in each.made for each in added):
        raise RuntimeError(
            f"vmap: {op} would write a value for each sample into a tensor that they share. Use the form that returns "
            "a new tensor, or pass the tensor as a batched input."
        )
    if storage.nbytes % dtype.itemsize:
        dtype = dtypes.BITS[math.gcd(storage.nbytes, 4)]
    layout = contiguous(dtype, (storage.nbytes // dtype.itemsize,))
    wide = backend.empty(layout)
    backend.pointwise(COPY, dtype, [wide], [Array(storage, layout)])
    type(storage)(storage.backend, storage.data)  # takes over the old memory, and frees it
    storage.__class__, storage.backend, storage.data = Storage, backend, wide.storage.data
