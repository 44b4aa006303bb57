"""Tensors as text, laid out as PyTorch lays them out."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from gradpy._tensor.dispatch import overrides
from gradpy.backends.array import Array
from gradpy.backends.batched import Batched
from gradpy.backends.registry import get_default_device, starts_on_cpu
from gradpy.core import devices, dtypes
from gradpy.core.layout import Layout

if TYPE_CHECKING:
    from gradpy._tensor import Tensor


@dataclasses.dataclass(frozen=True)
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {"default": _Options(), "short": _Options(precision=2, edgeitems=2), "full": _Options(threshold=math.inf)}
_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Choose how tensors print, starting from a `profile` ("default", "short" or "full") if one is given.

    A tensor of more than `threshold` elements shows only `edgeitems` at each end of each dimension.
    `sci_mode` turns scientific notation on or off; without it, the values decide.
    """
    global _options
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"set_printoptions(): profile must be one of {', '.join(_PROFILES)}, got {profile!r}")
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        if value < 0:
            raise ValueError(f"set_printoptions(): {name} must not be negative, got {value}")
    _options = dataclasses.replace(_PROFILES[profile] if profile else _options, **changes, sci_mode=sci_mode)


class _Column:
    """The one notation and width in which all of a tensor's elements are written."""

    def __init__(self, values: np.ndarray) -> None:
        self.spec = ""
        if values.dtype.kind == "f":
            values = values[np.isfinite(values) & (values != 0)].astype(float)  # the rest fit any notation
            self.spec = _notation(np.abs(values))
        self.width = max((len(format(each, self.spec)) for each in values.ravel().tolist()), default=1)

    def write(self, value: dtypes.Scalar) -> str:
        return format(value, self.spec).rjust(self.width)


class _ComplexColumn(_Column):
    """Each part has its own notation, and only the real one is padded."""

    def __init__(self, values: np.ndarray) -> None:
        self.real, self.imag = _Column(values.real), _Column(values.imag)
        self.width = self.real.width + self.imag.width + 1

    def write(self, value: dtypes.Scalar) -> str:
        return f"{self.real.write(value.real)}{value.imag:+{self.imag.spec}}j"


def _notation(sizes: np.ndarray) -> str:
    """The format for floats of these magnitudes: whole numbers, fixed point or scientific."""
    if sizes.size:
        low, high = sizes.min().item(), sizes.max().item()
        too_wide = high / low > 1000 or high > 1e8 or low < 1e-4
        if too_wide if _options.sci_mode is None else _options.sci_mode:
            return f".{_options.precision}e"
        if (sizes % 1).any():
            return f".{_options.precision}f"
    return "#.0f"


def _edges(tensor: Tensor, cut: list[bool]) -> np.ndarray:
    """The elements to show, read through a view that skips the middle of each dimension that is cut."""
    layout, edge = tensor._array.layout, _options.edgeitems
    dims: list[tuple[int, int]] = []
    for size, stride, is_cut in zip(layout.shape, layout.strides, cut):
        dims += [(2, (size - edge) * stride), (edge, stride)] if is_cut else [(size, stride)]
    view = Layout(layout.dtype, tuple(size for size, _ in dims), tuple(stride for _, stride in dims), layout.offset)
    values = tensor._array.storage.backend.download(Array(tensor._array.storage, view))
    return values.reshape([2 * edge if is_cut else size for size, is_cut in zip(layout.shape, cut)])


def _nested(values: Any, cut: list[bool], column: _Column, indent: int) -> str:
    """Nested lists in brackets, for a first bracket `indent` characters into its line."""
    if not cut:
        return column.write(values)
    items = [_nested(each, cut[1:], column, indent + 1) for each in values]
    if cut[0]:
        items.insert(len(items) // 2, " ..." if len(cut) == 1 and items else "...")
    if len(cut) == 1:
        count = max(1, (_options.linewidth - indent) // (column.width + 2))
        items = [", ".join(items[start : start + count]) for start in range(0, len(items), count)]
    separator = "," + "\n" * max(1, len(cut) - 1) + " " * (indent + 1)
    return f"[{separator.join(items)}]"


def _elements(tensor: Tensor, indent: int) -> str:
    if tensor.is_meta:
        return "..."
    if not tensor.shape.numel():
        return "[]"
    cut = [tensor.shape.numel() > _options.threshold and size > 2 * _options.edgeitems for size in tensor.shape]
    values = _edges(tensor, cut).astype(dtypes.accumulator(tensor.dtype)._numpy)
    return _nested(values.tolist(), cut, (_ComplexColumn if tensor.dtype.is_complex else _Column)(values), indent)


def _notes(tensor: Tensor) -> list[str]:
    """What the elements do not show."""
    notes = []
    if tensor.is_meta or tensor.device != (devices.device("cpu") if starts_on_cpu() else get_default_device()):
        notes.append(f"device='{tensor.device}'")
    empty = not tensor.shape.numel()
    if tensor.is_meta or (empty and tensor.ndim != 1) or not (empty or _options.edgeitems):
        notes.append(f"size={tuple(tensor.shape)}")
    if tensor.dtype not in ([dtypes.default()] if tensor.is_meta or empty else dtypes.OF_SCALAR.values()):
        notes.append(f"dtype={tensor.dtype}")
    if tensor.grad_fn is not None:
        notes.append(f"grad_fn=<{tensor.grad_fn.name()}>")
    elif tensor.requires_grad:
        notes.append("requires_grad=True")
    return notes


def text_of(tensor: Tensor) -> str:
    if isinstance(backend := tensor._array.storage.backend, Batched):
        whole = tensor._detached()
        whole._array = backend.whole(tensor._array)
        return f"batched({text_of(whole)}, samples={backend.sizes})"
    prefix = f"{type(tensor).__name__}(" if overrides(type(tensor)) else "tensor("
    text = prefix + _elements(tensor, len(prefix))
    used = len(text.rpartition("\n")[2]) + 2
    for note in _notes(tensor):
        used += len(note) + 2
        if used > _options.linewidth:
            text, used = f"{text},\n{' ' * len(prefix)}{note}", len(prefix) + len(note)
        else:
            text += f", {note}"
    return text + ")"
