"""Turns samples into batches of tensors."""

from __future__ import annotations

import copy
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.from_data import as_tensor, from_numpy, tensor
from gradpy.ops.joining import stack
from gradpy.primitives.memory import values_of


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack samples along a new first dimension. Tuples, lists and dicts are collated field by field.

    Tensors stay on their device, arrays and numbers become cpu tensors, and strings stay strings.
    """
    first = batch[0]
    if isinstance(first, Tensor):
        return _stack(list(batch))
    if isinstance(first, (str, bytes)):
        return batch
    if _is_numeric(first):
        shapes = {np.shape(each) for each in batch}
        if len(shapes) > 1:
            raise RuntimeError(f"default_collate: each array must be of equal size, but got shapes {sorted(shapes)}")
        return as_tensor(np.stack(batch), device="cpu")
    if isinstance(first, (int, float)):
        return tensor(batch, dtype=dtypes.float64 if isinstance(first, float) else None, device="cpu")
    if isinstance(first, Mapping):
        return _mapping_like(first, {key: default_collate([each[key] for each in batch]) for key in first})
    if isinstance(first, Sequence):
        lengths = set(map(len, batch))
        if len(lengths) > 1:
            raise RuntimeError(f"default_collate: each sample must be of equal size, but got lengths {sorted(lengths)}")
        return _sequence_like(first, [default_collate(field) for field in zip(*batch)])
    found = f"an array of {first.dtype}" if isinstance(first, np.ndarray) else type(first).__name__
    raise TypeError(
        f"default_collate: samples must hold tensors, NumPy arrays, numbers, strings, dicts or lists; found {found}. "
        "Give the data set a transform that makes a tensor of it, or give the loader a collate_fn."
    )


def default_convert(data: Any) -> Any:
    """Turn the NumPy arrays in one sample into cpu tensors. A loader with `batch_size=None` uses this."""
    if _is_numeric(data):
        return as_tensor(np.asarray(data), device="cpu")
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(value) for key, value in data.items()})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _sequence_like(data, [default_convert(each) for each in data])
    return data


def _stack(samples: list[Tensor]) -> Tensor:
    shape, dtype = samples[0].shape, samples[0].dtype
    if all(
        type(x) is Tensor and x.is_cpu and not x.requires_grad and x.dtype is dtype and x.shape == shape
        for x in samples
    ):
        return from_numpy(np.array([values_of(each) for each in samples]))  # one copy, where `stack` has one a sample
    return stack(samples)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, (np.ndarray, np.generic)) and (
        value.dtype.kind in "biuf" or value.dtype.name in dtypes.ALL
    )


def _mapping_like(sample: Mapping[Any, Any], fields: dict[Any, Any]) -> Mapping[Any, Any]:
    if not isinstance(sample, MutableMapping):
        return fields
    result = copy.copy(sample)  # keeps a subclass and its attributes
    result.update(fields)
    return result


def _sequence_like(sample: Any, fields: list[Any]) -> Sequence[Any]:
    return sample._make(fields) if hasattr(sample, "_make") else fields  # only a named tuple keeps its type
