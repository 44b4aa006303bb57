"""Normalisation over the batch, a layer, groups of channels or single channels."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone, tracked
from gradpy.core import dtypes, formats
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops.checks import require_float
from gradpy.ops.joining import cat
from gradpy.ops.precision import in_float32
from gradpy.primitives import placement
from gradpy.primitives.normalize import Grouping, by_given_moments, by_own_moments
from gradpy.primitives.pointwise import apply
from gradpy.primitives.reshape import operand_view
from gradpy.primitives.update import update

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "rms_norm"]


@overridable
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise over the last dimensions, which have `normalized_shape`, then scale by `weight` and add `bias`."""
    return _over_last("layer_norm", input, normalized_shape, weight, bias, eps, centred=True)


@overridable
def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Divide by the root mean square of the last dimensions, then scale by `weight`. `eps` defaults to the dtype's."""
    require_float("rms_norm", input)
    if input.ndim < len(normalized_shape):
        raise ValueError(f"rms_norm: input of shape {list(input.shape)} has fewer dimensions than {normalized_shape}")
    eps = dtypes.finfo(input.dtype._compute).eps if eps is None else eps
    return _over_last("rms_norm", input, normalized_shape, weight, None, eps, centred=False)


def _over_last(
    name: str, x: Tensor, sizes: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float, centred: bool
) -> Tensor:
    require_float(name, x)
    if not isinstance(sizes, (tuple, Sequence)):
        raise TypeError(f"{name}: normalized_shape must be a tuple of ints, got {type(sizes).__name__}")
    sizes, shape = tuple(sizes), x._array.layout.shape
    if not sizes or shape[-len(sizes) :] != sizes:
        raise RuntimeError(f"{name}: normalized_shape {list(sizes)} is not the end of the input's {list(x.shape)}")
    for label, each in ("weight", weight), ("bias", bias):
        if each is not None and each._array.layout.shape != sizes:
            raise RuntimeError(f"{name}: {label} of shape {list(each.shape)} must have normalized_shape {list(sizes)}")
    x, weight, bias = placement.together(name, x, weight, bias, promote=False)
    grouping = Grouping((), tuple(range(len(shape) - len(sizes), len(shape))), centred)
    return by_own_moments(name, x.contiguous(), grouping, eps, weight, bias)[0]


@overridable
def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Standardise each sample of a (batch, channels, ...) input over each of `num_groups` groups of channels,
    then scale each channel by `weight` and add `bias`."""
    _check_channels("group_norm", input, weight=weight, bias=bias)
    shape, num_groups = list(input.shape), operator.index(num_groups)
    if shape[1] % num_groups or num_groups < 0:
        raise RuntimeError(f"group_norm: {num_groups} groups do not divide the channels of an input of shape {shape}")
    if input.numel() == num_groups:
        raise ValueError(f"group_norm: Expected more than 1 value per group, got input size {shape}")
    x, weight, bias = placement.together("group_norm", input, weight, bias, promote=False)
    groups = (num_groups, shape[1] // num_groups)
    x = _in_usual_order(x).unflatten(1, groups)
    weight, bias = _columns(x, groups, weight, bias)
    result, _, _ = by_own_moments("group_norm", x, Grouping(tuple(range(3, x.ndim)), (2,)), eps, weight, bias)
    return standalone(result.reshape(shape))


@overridable
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float | Tensor = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel of a (batch, channels, ...) input, then scale by `weight` and add `bias`.

    Training uses the batch's own mean and variance, and moves the running ones toward them by `momentum`.
    Otherwise the running ones are used.
    """
    if input._array.layout.shape == (0,):  # no samples of no channels
        return batch_norm(input.view(0, 0), running_mean, running_var, weight, bias, training, momentum, eps).view(0)
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm: eps must be {'positive in training' if training else 'non-negative'}, got {eps}")
    grouping = Grouping((0, *range(2, input.ndim))) if training else None
    return _by_channel("batch_norm", input, grouping, running_mean, running_var, weight, bias, momentum, eps)


@overridable
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Like `batch_norm`, but each sample has its own mean and variance. The running ones follow their averages."""
    grouping = Grouping(tuple(range(2, input.ndim))) if use_input_stats else None
    return _by_channel("instance_norm", input, grouping, running_mean, running_var, weight, bias, momentum, eps)


def _blend(old_mean: Expr, old_var: Expr, mean: Expr, var: Expr, rate: Expr, unbias: Expr) -> tuple[Expr, Expr]:
    return (1 - rate) * old_mean + rate * mean, (1 - rate) * old_var + rate * (var * unbias)


_RUNNING = Formula("running_statistics", _blend, 6)


def _by_channel(
    name: str,
    input: Tensor,
    grouping: Grouping | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float | Tensor,
    eps: float,
) -> Tensor:
    """With no `grouping`, the running statistics are used. With one, they are updated."""
    _check_channels(name, input, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias)
    _check_running(name, running_mean, running_var, needed=grouping is None)
    x, weight, bias, old_mean, old_var = placement.together(
        name, input, weight, bias, running_mean, running_var, promote=False
    )
    x, channels = _in_usual_order(x) if name == "batch_norm" else x.contiguous(), x._array.layout.shape[1:2]
    flat = name == "batch_norm" and grouping is not None
    weight, bias = (_shaped(weight, channels), _shaped(bias, channels)) if flat else _columns(x, channels, weight, bias)
    if grouping is None:
        if tracked(x, weight):  # a training pass may move the statistics before `backward` reads them
            old_mean, old_var = old_mean.clone(), old_var.clone()
        old_mean, old_var = _columns(x, channels, old_mean, old_var)
        return by_given_moments(x, old_mean, old_var, eps, weight, bias)

    count = grouping.count(x)
    if count == 1:
        raise ValueError(
            f"{name}: Expected more than 1 value per channel when training, got input size {list(x.shape)}"
        )
    result, mean, var = by_own_moments(name, x, grouping, eps, weight, bias, flat)
    if running_mean is not None and running_var is not None and x._array.layout.numel and not x.is_meta:
        if not flat:
            mean, var = _across_samples(mean), _across_samples(var)
        running, shape = [running_mean, running_var], running_mean._array.layout.shape
        update(_RUNNING, running, *running, _shaped(mean, shape), _shaped(var, shape), momentum, count / (count - 1))
    return result


def _in_usual_order(x: Tensor) -> Tensor:
    """As in PyTorch, the result is contiguous unless the input has its channels last."""
    layout = x._array.layout
    return x if layout.is_contiguous or formats.is_arranged(layout, formats.channels_last) else x.contiguous()


def _shaped(x: Tensor | None, shape: Shape) -> Any:
    return x if x is None or x._array.layout.shape == shape else operand_view(x, shape)


def _across_samples(moment: Any) -> Tensor:
    return moment if len(moment) == 1 else moment.mean(0)


def _columns(x: Tensor, channels: Sequence[int], *vectors: Tensor | None) -> list[Any]:
    """Values for each channel, shaped to broadcast over `x`, whose channels have the shape `channels`."""
    column = (1, *channels, *[1] * (x.ndim - 1 - len(channels)))
    return [None if each is None else operand_view(each, column) for each in vectors]


def _check_channels(name: str, input: Tensor, **per_channel: Tensor | None) -> None:
    shape = list(input._array.layout.shape)
    require_float(name, input)
    if len(shape) < 2:
        raise RuntimeError(f"{name}: expected an input of shape (batch, channels, ...), got {shape}")
    for label, each in per_channel.items():
        if each is not None and each._array.layout.numel != shape[1]:
            raise RuntimeError(
                f"{name}: {label} of shape {list(each.shape)} does not match the {shape[1]} channels of "
                f"an input of shape {shape}"
            )


def _check_running(name: str, mean: Tensor | None, var: Tensor | None, needed: bool) -> None:
    missing = (mean is None) + (var is None)
    if missing and needed:
        raise RuntimeError(f"{name}: running_mean and running_var must be defined in evaluation mode")
    if missing == 1:
        raise ValueError(f"{name}: give both running_mean and running_var, or neither")
    if tracked(mean, var):
        raise RuntimeError(f"{name} is not differentiable with respect to the running statistics: detach() them")


_DAMPED = Formula("local_response_norm", lambda x, power, alpha, beta, k: x / s.pow(k + alpha * power, beta), 5)


@overridable
@in_float32
def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> Tensor:
    """Divide by `(k + alpha * power) ** beta`, where `power` is the mean square of `size` neighbouring channels."""
    if input.ndim < 3:
        raise ValueError(f"local_response_norm: expected at least 3 dimensions, got shape {list(input.shape)}")
    if size < 1:
        raise RuntimeError(f"local_response_norm: size must be positive, got {size}")
    if input.dtype is not dtypes.int64:
        require_float("local_response_norm", input)
    if not input.numel():
        return input
    zeros = input.new_zeros(()).expand(input.shape[0], size // 2, *input.shape[2:])
    squares = cat([zeros, input.square(), zeros[:, : (size - 1) // 2]], 1)
    # Shifted slices, as the gradient of overlapping windows would be a scatter.
    first, *others = (squares.narrow(1, start, input.shape[1]) for start in range(size))
    total = sum(others, first)
    if input.dtype is dtypes.int64:  # whose mean is whole, as in `avg_pool2d`
        total = total // size * size
    return apply(_DAMPED, input, total, alpha / size, float(beta), k)
