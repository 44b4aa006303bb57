"""The primitives that a backend provides. Every op is written once, above them.

A primitive writes into arrays that its caller has allocated, and trusts its arguments: the ops check them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from gradpy.backends.array import Array
from gradpy.backends.factoring import Factoring
from gradpy.core import devices, dtypes
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape
from gradpy.core.window import Window
from gradpy.formula.formula import Formula

Reduction = Literal["sum", "mean", "prod", "max", "min"]
Fold = Literal["sum", "max", "min"]
Distribution = Literal["uniform", "normal", "bits"]
Blend = Literal["weigh", "pick", "average"]
Statistic = Literal["moments", "powers", "log_powers", "slopes"]
ConvPass = Literal["forward", "input_grad", "weight_grad"]

COPY = Formula("copy", lambda a: a, 1)


class BadIndexError(IndexError, RuntimeError):
    """An index in a tensor is out of range. PyTorch raises one type or the other, depending on the op."""

    @classmethod
    def of(cls, op: str, index: int, size: int) -> RuntimeError:
        if isinstance(op, Refusal):
            return op.error(str(op))
        return cls(f"{op}: index {index} is out of bounds for a dimension with size {size}")


class Refusal(str):
    """Stands for the name of an op whose bad index means a bad value. It is the whole message."""

    error: type[RuntimeError] = RuntimeError


class Lookup(NamedTuple):
    """An indirect walk over an array, for `gather` and `scatter`.

    `base` has the shape of the walk, and stride 0 along the dimensions that the indices span. Each index
    array has that shape too, and moves the address along one (size, stride) axis. The walk starts at the
    array's own offset.
    """

    op: str  # for the error message
    base: Layout
    axes: tuple[tuple[int, int], ...]
    wrap: bool  # whether negative indices count from the end


class Epilogue(NamedTuple):
    """Pointwise work on a kernel's result that is still in registers, where `None` among the arguments stands for it.

    The arrays have one shape, which lists the result's elements in row-major order.
    """

    formula: Formula
    outs: Sequence[Array]
    args: Sequence[Array | dtypes.Scalar | None]


class Prologue(NamedTuple):
    """Pointwise work whose first result is a kernel's input, and is never stored. The others go to `outs`.

    The arrays have this shape, which lists the input's elements in the order of their addresses.
    """

    formula: Formula
    shape: Shape
    outs: Sequence[Array]
    args: Sequence[Array | dtypes.Scalar]


class Norm(NamedTuple):
    """A normalisation of each group of a contiguous (outer, groups, inner) array.

    Each weight and bias serves `spread` neighbouring elements, and they start again every `period` groups.
    """

    op: str
    spread: int
    period: int
    centred: bool  # if not, the mean is taken to be zero
    eps: float


class Sampling(NamedTuple):
    """How `grid_sample` reads images of these `sizes`."""

    mode: str
    padding: str
    corners: bool
    sizes: Shape

    @property
    def taps(self) -> int:
        """How many pixels a point reads."""
        return int({"nearest": 1, "bilinear": 2, "bicubic": 4}[self.mode] ** len(self.sizes))


class Attention(NamedTuple):
    causal: bool
    scale: float
    dropout: float = 0.0  # of the weights

    @property
    def threshold(self) -> int:
        """A weight is dropped if its 24 random bits are below this."""
        return round(self.dropout * 2**24)

    @property
    def gain(self) -> float:
        return 1 / (1 - self.dropout) if self.dropout < 1 else 0.0


class Backend(Protocol):
    device: devices.device
    fused: Fused | None

    def empty(self, layout: Layout) -> Array:
        """Allocate an array. Its contents are arbitrary."""

    def upload(self, values: np.ndarray) -> Array:
        """Copy host values into a new contiguous array."""

    def download(self, array: Array) -> np.ndarray:
        """Wait for an array's values. The cpu backend shares its memory; others return a copy."""

    def receive(self, source: Array) -> Array:
        """Copy an array of any backend into a new contiguous array."""

    def pointwise(
        self, formula: Formula, dtype: dtypes.dtype, outs: Sequence[Array], args: Sequence[Array | dtypes.Scalar]
    ) -> None:
        """Broadcast `args`, convert them to `dtype`, evaluate `formula` and convert its results to `outs`."""

    def reduce(self, op: Reduction, x: Array, dims: Shape, out: Array, where: Array | None = None) -> None:
        """Reduce over `dims` in the dtype of `out`, which is contiguous. For max and min, `where` receives
        the row-major position of the first winner. NaN beats every number."""

    def scan(self, op: Literal["sum", "prod"], x: Array, out: Array) -> None:
        """Running totals along the middle of contiguous (outer, length, inner) arrays."""

    def argsort(self, x: Array, descending: bool, out: Array) -> None:
        """The stable order of each row of a contiguous (rows, length) array. NaN is the largest value."""

    def matmul(self, a: Array, b: Array, bias: Array | None, out: Array) -> None:
        """`a @ b + bias`. The batch dimensions already match, `bias` is a row, and `out` is contiguous."""

    def conv(
        self, which: ConvPass, x: Array, w: Array, y: Array, bias: Array | None, window: Window, groups: int
    ) -> None:
        """One pass of `y = conv(x, w) + bias` over contiguous arrays. The forward pass writes `y`. The
        others read the gradient from `y` and write `w`, or `x` with `bias` added to its channels."""

    def gather(self, source: Array, lookup: Lookup, indices: Sequence[Array], out: Array) -> None:
        """Copy the elements of `source` that the lookup visits into `out`."""

    def scatter(
        self, target: Array, lookup: Lookup, indices: Sequence[Array], values: Array, accumulate: bool, op: Fold = "sum"
    ) -> None:
        """Write `values` to the elements of `target` that the lookup visits, or accumulate them there by `op`."""

    def random(self, distribution: Distribution, seed: int, draw: int, out: Array) -> None:
        """Fill a contiguous array with the numbers that belong to this seed and draw."""

    def fourier(self, x: Array, size: int, inverse: bool, scale: float, out: Array) -> None:
        """`scale` times the discrete Fourier transform of `size` points, along the middle of contiguous (outer, length,
        inner) arrays that have elements. Either length may be less than `size`: `x` goes on with zeros, and `out` gets
        the first results, or their real parts if it is real. On a GPU, `size` must have only `core.factors.PRIMES`."""

    def factor(self, task: Factoring, outs: Sequence[Array], args: Sequence[Array]) -> None:
        """One step of factorising, or of solving with, a batch of matrices: see `factoring.py`."""


class Fused(Protocol):
    """Single kernels for common compositions. The composed form serves any input past `max_row` elements
    a row or window, serves the backends without them, and is their oracle in the tests."""

    @property
    def max_row(self) -> int: ...

    @property
    def max_arrays(self) -> int:
        """The most arrays that one pointwise call can take."""

    def can_bind(self, *layouts: Layout) -> bool:
        """Whether one kernel can reach all of these arrays, and a few small ones."""

    def pointwise_each(self, formula: Formula, outs: Sequence[list[Array]], args: Sequence[list[Any]]) -> None:
        """Several calls of `pointwise`, in any order, each in the dtype of its first output. An output or an argument
        lists its array for each call, or its number for each. No call writes an element that another uses."""

    def matmul(
        self, a: Array, b: Array, bias: Array | None, out: Array, then: Epilogue | None = None, whole: bool = False
    ) -> None:
        """With an epilogue, `out` is not written, and needs no memory. A `whole` sum is not split for speed."""

    def conv(
        self,
        which: ConvPass,
        x: Array,
        w: Array,
        y: Array,
        bias: Array | None,
        window: Window,
        groups: int,
        then: Epilogue | None = None,
    ) -> None:
        """An epilogue is as for `matmul`, here and in the methods below."""

    def reduce(
        self,
        op: Reduction,
        x: Array,
        dims: Shape,
        out: Array,
        where: Array | None = None,
        first: Prologue | None = None,
        then: Epilogue | None = None,
    ) -> None:
        """With a prologue, `x` is dense and needs no memory either. The terms are added in the same order."""

    @property
    def shares_launches(self) -> bool:
        """Whether `side_by_side` is quicker than one call after another."""

    def side_by_side(self, primitive: str, **arguments: list[Any]) -> None:
        """Independent calls of one method with equal layouts and numbers. Each argument lists its value for each."""

    def select(self, x: Array, descending: bool, ranks: Array | None, out: Array) -> None:
        """The positions that `argsort` would put first in each row, as many as `out` has room for, in rising order.
        With a contiguous int64 array of `ranks`, the one position that it would put at each row's rank."""

    @property
    def max_bins(self) -> int: ...

    def histogram(self, x: Array, out: Array) -> None:
        """How often each position of the vector `out` occurs in a contiguous vector of integers, which has elements."""

    def softmax(self, log: bool, x: Array, out: Array, then: Epilogue | None = None) -> None:
        """Along the middle of contiguous (outer, length, inner) arrays."""

    def softmax_grad(
        self,
        log: bool,
        grad: Array,
        result: Array,
        out: Array,
        first: Prologue | None = None,
        then: Epilogue | None = None,
    ) -> None:
        """The gradient of `softmax`, from its result. A prologue makes `grad`, and has no other results."""

    def nll_loss(
        self,
        op: str,
        x: Array,
        target: Array,
        weight: Array | None,
        ignore: int,
        reduction: str,
        out: Array,
        total: Array,
    ) -> None:
        """The loss of contiguous (samples, classes, pixels) scores. A mean's divisor goes to `total`."""

    def max_pool(self, x: Array, window: Window, out: Array, where: Array) -> None:
        """Each window's maximum in contiguous (planes, height, width) arrays, and its place in the plane."""

    def max_unpool(self, grad: Array, where: Array, window: Window, out: Array) -> None:
        """The gradient of `max_pool`."""

    def concat(self, parts: Sequence[Array], dim: int, out: Array) -> None:
        """Join arrays along a dimension that they have, into a contiguous one."""

    def pad(self, x: Array, before: Shape, how: str, value: float, out: Array) -> None:
        """Pad the last dimensions of a contiguous array of floats, which has elements, up to the sizes of `out`."""

    def grid_sample(self, sampling: Sampling, x: Array, grid: Array, out: Array) -> None:
        """All the arrays are contiguous, here and in the next two."""

    def grid_sample_grad(self, sampling: Sampling, grad: Array, x: Array, grid: Array, out: Array) -> None:
        """The grid's gradient as (batch, shares of the channels, ...), which is still to be summed over the shares."""

    def grid_taps(self, sampling: Sampling, grid: Array, places: Array, weights: Array) -> None:
        """The pixels that each point reads, and their weights, as (batch, taps, points)."""

    def can_resample(self, x: Layout, taps: Shape, out: Layout) -> bool:
        """Whether one kernel suits one axis, or two at once, with this many taps along each."""

    def resample(self, x: Array, rows: Sequence[Array], columns: Sequence[Array], blend: Blend, out: Array) -> None:
        """Weighted sums in contiguous (planes, height, width) arrays. An axis that changes has its places and its
        weights, each as (taps, results). To "pick" is to copy the only tap. To "average" is to add up the taps and
        divide once, for which their weights must be equal, and the reciprocal of a whole number."""

    def statistics(
        self, kind: Statistic, x: Array, grad: Array | None, mean: Array | None, dims: Shape, outs: list[Array]
    ) -> None:
        """Two reductions over `dims`. "moments" are the mean and the biased variance. "powers" are the largest
        value and `1 / sum(exp(x - largest))`, or that sum's logarithm. "slopes" are the sums of `grad * (x - mean)`
        and of `grad`, for which `x` stands in if there is none."""

    def can_normalize(self, x: Layout, spread: int) -> bool:
        """Whether one kernel suits this array."""

    def normalize(
        self,
        norm: Norm,
        x: Array,
        weight: Array | None,
        bias: Array | None,
        out: Array,
        mean: Array,
        var: Array,
        then: Epilogue | None = None,
    ) -> None:
        """Also writes each group's mean and biased variance."""

    def normalize_grad(
        self,
        norm: Norm,
        grad: Array,
        x: Array,
        weight: Array | None,
        mean: Array | None,
        var: Array,
        out: Array,
        slopes: Array,
        levels: Array | None,
        then: Epilogue | None = None,
    ) -> None:
        """The input's gradient. `slopes` gets the terms of the weight's. If each group has one weight, they are
        summed by group, and `levels` gets the sums of `grad`."""

    def steps_at_once(self, gates: int, steps: int, batch: int, weight: Layout) -> int:
        """How many time steps of a recurrent layer one call of the next two takes. It is 0 if they do not suit it."""

    def recur(
        self,
        cell: Formula,
        reverse: bool,
        projected: Array,
        hidden: Array,
        carried: Array,
        weight: Array,
        bias: Array | None,
        outs: list[Array],
    ) -> None:
        """The arrays are contiguous, and are those of `primitives/recurrence.py`."""

    def recur_grad(
        self,
        cell: Formula,
        reverse: bool,
        grads: list[Array | None],
        projected: Array,
        recurrent: Array,
        carried: Array,
        carries: Array,
        weight: Array,
        outs: list[Array],
    ) -> None:
        """`grads` are those of the output, and of the hidden and carried states after the last step. None is zero."""

    def can_attend(self, query: Layout, key: Layout, value: Layout, mask: Layout | None) -> bool:
        """Whether the next two take arrays of these sizes."""

    def attend(
        self,
        settings: Attention,
        query: Array,
        key: Array,
        value: Array,
        mask: Array | None,
        seeds: Array | None,
        out: Array,
        summary: Array,
    ) -> None:
        """`softmax(query @ key.mT * scale + mask) @ value`, where a boolean mask hides its false places. The batch
        dimensions already match, and each row is contiguous. Dropout takes an int32 seed for each query. `summary`
        gets 4 numbers a query, for the gradient."""

    def attend_grad(
        self,
        settings: Attention,
        query: Array,
        key: Array,
        value: Array,
        mask: Array | None,
        seeds: Array | None,
        result: Array,
        summary: Array,
        grad: Array,
        outs: list[Array],
    ) -> None:
        """The gradients of the query, the key and the value."""
