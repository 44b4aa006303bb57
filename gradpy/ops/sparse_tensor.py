"""The class of sparse tensors. The ops that they have are rules, which `gradpy.sparse` adds."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn, Self, TypeVar

from gradpy._tensor import Tensor
from gradpy.backends.meta import META
from gradpy.core import devices, dtypes, formats
from gradpy.core.formats import sparse_coo, sparse_csc, sparse_csr
from gradpy.core.layout import contiguous
from gradpy.engine.grad_mode import is_grad_enabled
from gradpy.engine.graph import Node
from gradpy.ops.creation import arange
from gradpy.ops.sorting import searchsorted
from gradpy.primitives import memory

F = TypeVar("F", bound=Callable[..., Any])

RULES: dict[str, Callable[..., Any]] = {}


def rule(names: str) -> Callable[[F], F]:
    """Make a function serve the ops of these names, and their in-place forms, when an argument is sparse."""

    def add(function: F) -> F:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return add


def unsupported(what: str) -> NotImplementedError:
    return NotImplementedError(f"{what} is not implemented for sparse tensors. Call to_dense() first.")


class SparseTensor(Tensor):
    """Values at some indices, and zeros elsewhere. Values at the same index add up.

    Every layout is stored as a column of indices for each value, in the layout's order. The values are a dense
    tensor, which has the history. The tensor's own array is on `meta`, and holds only the shape and the dtype.
    """

    __module__ = "gradpy.sparse"
    _index: Tensor
    _entries: Tensor
    _merged: bool  # whether the indices are distinct and in row-major order
    layout: Any

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return object.__new__(cls)

    def __init__(
        self, indices: Tensor, values: Tensor, shape: Sequence[int], merged: bool = False, layout: Any = sparse_coo
    ) -> None:
        self._adopt(memory.empty(META, contiguous(values.dtype, ()).expand(tuple(shape))))
        self._index, self._entries, self._merged, self.layout = indices.to(values.device), values, merged, layout
        self._keeps_grad = False

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = func.__name__
        kwargs = {{"axis": "dim", "keepdims": "keepdim"}.get(key, key): value for key, value in (kwargs or {}).items()}
        if name in RULES and kwargs.pop("out", None) is None:
            return RULES[name](func, *args, **kwargs)
        if name.endswith("_") and (pure := getattr(Tensor, name[:-1], None)) and pure.__name__ in RULES:
            target, result = args[0], pure(*args, **kwargs)
            if result.dtype is not target.dtype and not dtypes.can_cast(result.dtype, target.dtype):
                raise RuntimeError(f"{name}: result type {result.dtype} can't be cast to {target.dtype}")
            return target._become(result.to(target.dtype)) if isinstance(target, cls) else target.copy_(result)
        raise unsupported(f"{name}(out=)" if name in RULES else name)

    def _like(self, values: Tensor) -> SparseTensor:
        """Other values at the same indices."""
        return SparseTensor(self._index, values, (*self._sparse_shape, *values.shape[1:]), self._merged, self.layout)

    def _become(self, other: Tensor) -> Self:
        if not isinstance(other, SparseTensor):
            raise RuntimeError("a dense result cannot be written into a sparse tensor")
        if self._keeps_grad and is_grad_enabled():
            raise RuntimeError("a leaf Variable that requires grad is being used in an in-place operation.")
        was_leaf, grad = self._keeps_grad, self._grad
        SparseTensor.__init__(self, other._index, other._entries, other.shape, other._merged, other.layout)
        if was_leaf:
            self.requires_grad, self._grad = True, grad
        return self

    def _detached(self) -> NoReturn:
        raise NotImplementedError(
            "A sparse tensor cannot be a Parameter, a Buffer or the result of an autograd.Function. "
            "Use register_buffer, or make its values the Parameter and call sparse_coo_tensor in forward."
        )

    # What it holds.

    @property
    def _sparse_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[: len(self._index)])

    @property
    def device(self) -> devices.device:
        """Where the indices and the values are stored."""
        return self._entries.device

    @property
    def is_meta(self) -> bool:
        """Whether the values are on meta."""
        return self._entries.is_meta

    @property
    def is_sparse(self) -> bool:  # type: ignore[override]
        """Whether the layout is `sparse_coo`."""
        return self.layout is sparse_coo

    @property
    def is_sparse_csr(self) -> bool:  # type: ignore[override]
        """Whether the layout is `sparse_csr`."""
        return self.layout is sparse_csr

    def indices(self) -> Tensor:
        """Return the index of each value, with shape (sparse dimensions, values)."""
        self._require("indices", sparse_coo)
        return self._index

    def values(self) -> Tensor:
        """Return the stored values. Gradients flow through them."""
        return self._entries

    _indices, _values = indices, values

    def _nnz(self) -> int:
        return len(self._entries)

    def crow_indices(self) -> Tensor:
        """Return where each row's values start, and then their count."""
        self._require("crow_indices", sparse_csr)
        return starts(self._index[0], self.shape[0])

    def col_indices(self) -> Tensor:
        """Return the column of each value."""
        self._require("col_indices", sparse_csr)
        return self._index[1]

    def ccol_indices(self) -> Tensor:
        """Return where each column's values start, and then their count."""
        self._require("ccol_indices", sparse_csc)
        return starts(self._index[1], self.shape[1])

    def row_indices(self) -> Tensor:
        """Return the row of each value."""
        self._require("row_indices", sparse_csc)
        return self._index[0]

    def _require(self, method: str, layout: formats.layout) -> None:
        if self.layout is not layout:
            raise RuntimeError(f"{method} expected the layout {layout!r}, but got {self.layout!r}")

    def is_coalesced(self) -> bool:
        """Return whether the indices are known to be distinct and sorted."""
        return self._merged or self._nnz() < 2

    def coalesce(self) -> SparseTensor:
        """Return this tensor as `sparse_coo`, with sorted indices and equal ones merged. This waits for them."""
        if self.is_coalesced():
            return self if self.is_sparse else SparseTensor(self._index, self._entries, self.shape, True)
        self._check_indices()
        keys, slots = flat_keys(self._index, self._sparse_shape).unique(return_inverse=True)
        index = self._index.new_empty(len(self._index), len(keys)).index_copy_(1, slots, self._index)
        return SparseTensor(index, summed_at(slots, self._entries, len(keys)), self.shape, True)

    def _check_indices(self) -> None:
        if self._index.numel() and not self.is_meta:
            bounds = zip(self._index.amin(1).tolist(), self._index.amax(1).tolist(), self.shape)
            for dim, (low, high, size) in enumerate(bounds):
                if low < 0 or high >= size:
                    raise RuntimeError(f"found index {low if low < 0 else high} for dim {dim}, whose size is {size}")

    def __repr__(self, **options: Any) -> str:
        names = {sparse_csr: ("crow_indices", "col_indices"), sparse_csc: ("ccol_indices", "row_indices")}
        parts = [
            f"{name}={getattr(self, name)().detach()!r}".replace("\n", "\n" + " " * (len(name) + 8))
            for name in (*names.get(self.layout, ("indices",)), "values")
        ]
        notes = f"size={tuple(self.shape)}, nnz={self._nnz()}, layout={self.layout!r}"
        return "tensor(" + ",\n       ".join([*parts, notes + ", requires_grad=True" * self.requires_grad]) + ")"

    # Its side of autograd.

    @property
    def requires_grad(self) -> bool:
        """Whether the values require a gradient. If it is set here, `backward` leaves a sparse one in `.grad`."""
        return self._entries.requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if value == self.requires_grad:
            return
        if not self.is_leaf:
            raise RuntimeError("you can only change requires_grad flags of leaf variables. Use detach() instead.")
        self._entries, self._keeps_grad = self._entries.detach().requires_grad_(value), value
        if value:
            pattern = self._like(self._entries.detach())
            self._entries.register_post_accumulate_grad_hook(partial(_move_gradient, weakref.ref(self), pattern))

    @property
    def grad_fn(self) -> Node | None:
        """The recorded op that made the values."""
        return self._entries.grad_fn

    @property
    def data(self) -> Tensor:
        """The same as `detach()`."""
        return self.detach()

    @data.setter
    def data(self, value: Tensor) -> None:
        raise unsupported("Assigning to data")

    def _as_gradient(self, grad: Tensor) -> SparseTensor:
        """From the gradient of the values. Each of those at one index has all of that index's."""
        if self.is_coalesced():
            return self._like(grad)
        sums, counts = self._like(grad).coalesce(), self._like(grad.new_ones(grad.shape)).coalesce()
        return in_layout(sums._like(sums._entries / counts._entries), self.layout)

    # Copies.

    def __reduce__(self) -> tuple[Any, ...]:
        state = vars(self) | {"shape": tuple(self.shape), "layout": self.layout.name}
        return SparseTensor, (self._index, self._entries, tuple(self.shape)), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_pairs" in state:  # as earlier releases pickled it
            state = state | {"_index": state["_pairs"], "_merged": False, "layout": "sparse_coo"}
        layout = formats.layout[state["layout"]]
        SparseTensor.__init__(self, state["_index"], state["_entries"], state["shape"], state["_merged"], layout)
        if state.get("_keeps_grad"):
            self._entries = self._entries.detach()
            self.requires_grad = True

    __copy__ = __deepcopy__ = None  # type: ignore[assignment]  # so that `copy` uses `__reduce__`


def _move_gradient(owner: weakref.ref[SparseTensor], pattern: SparseTensor, values: Tensor) -> None:
    grad, values.grad = values.grad, None
    if (tensor := owner()) is not None and grad is not None:
        found = pattern._as_gradient(grad)
        tensor._grad = found if tensor._grad is None else tensor._grad + found


def flat_keys(index: Tensor, shape: Sequence[int]) -> Tensor:
    """Each index as one number, in row-major order."""
    keys = index.new_zeros(index.shape[1])
    for row, size in zip(index, shape):
        keys = row.add(keys, alpha=size)
    return keys


def starts(ordered: Tensor, size: int) -> Tensor:
    """Where each number up to `size` first occurs, or would."""
    return searchsorted(ordered.contiguous(), arange(size + 1, device=ordered.device))


def summable(values: Tensor) -> Tensor:
    return values.to(dtypes.accumulator(values.dtype))


def summed_at(slots: Tensor, values: Tensor, count: int) -> Tensor:
    wide = summable(values)
    return wide.new_zeros(count, *values.shape[1:]).index_add_(0, slots, wide).to(values.dtype)


def in_layout(x: SparseTensor, layout: formats.layout) -> SparseTensor:
    if x.layout is layout:
        return x
    if layout is sparse_coo:
        return x.coalesce()
    if x.ndim < 2:
        raise IndexError(f"{layout!r} needs a matrix, got shape {list(x.shape)}")
    if len(x._index) != 2:
        raise NotImplementedError(f"{layout!r} needs 2 sparse dimensions and no batch, got {len(x._index)}")
    if layout is sparse_csr:
        x = x.coalesce()
        return SparseTensor(x._index, x._entries, x.shape, True, layout)
    turned = SparseTensor(x._index.flip(0), x._entries, (x.shape[1], x.shape[0], *x.shape[2:])).coalesce()
    return SparseTensor(turned._index.flip(0), turned._entries, x.shape, False, layout)
