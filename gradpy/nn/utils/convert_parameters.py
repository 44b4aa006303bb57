"""A model's parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

from gradpy._tensor import Tensor
from gradpy.ops.joining import cat


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Flatten the parameters and join them."""
    return cat([each.reshape(-1) for each in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Undo `parameters_to_vector`. The parameters then share the memory of `vec`."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters: expected a Tensor, got {type(vec).__name__}")
    targets = list(parameters)
    sizes = [each.numel() for each in targets]
    if vec.ndim != 1 or len(vec) < sum(sizes):
        raise RuntimeError(f"vector_to_parameters: expected {sum(sizes)} values in a row, got shape {list(vec.shape)}")
    for each, values in zip(targets, vec.detach()[: sum(sizes)].split(sizes)):
        each.data = values.view_as(each)
