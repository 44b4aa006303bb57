"""What the losses share. `reduction` is "mean", "sum" or "none"; `size_average` and `reduce` are its old spelling."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.errors import warn
from gradpy.core.shapes import expands_to


def check_reduction(reduction: str) -> None:
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"{reduction!r} is not a valid value for reduction: expected 'none', 'mean' or 'sum'")


def chosen_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    if size_average is None and reduce is None:
        return reduction
    reduction = "none" if reduce not in (None, True) else "mean" if size_average in (None, True) else "sum"
    warn(f"size_average and reduce are deprecated: pass reduction={reduction!r}")
    return reduction


def reduced(losses: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    """With `weights`, a mean divides by their sum."""
    check_reduction(reduction)
    if reduction == "mean":
        return losses.mean() if weights is None else losses.sum() / weights.sum()
    return losses.sum() if reduction == "sum" else losses


def check_fit(name: str, input: Tensor, **others: Tensor | None) -> None:
    """Refuse a tensor that broadcasting would not bring to the shape of `input`."""
    for label, each in others.items():
        if each is not None and not expands_to(each.shape, input.shape):
            raise RuntimeError(
                f"{name}: {label} of shape {list(each.shape)} does not match input of shape {list(input.shape)}"
            )
