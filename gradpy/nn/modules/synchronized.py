"""Batch normalisation over the batches of several processes, for `SyncBatchNorm`."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.distributed.groups import ProcessGroup
from gradpy.distributed.nn.functional import stacked
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.functional.normalization import _check_channels
from gradpy.ops.joining import stack
from gradpy.primitives.normalize import by_given_moments


def batch_norm_over_ranks(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float | Tensor,
    eps: float,
    group: ProcessGroup,
) -> Tensor:
    """`batch_norm` in training. The ranks exchange their moments, and on the way back those moments' gradients."""
    _check_channels("SyncBatchNorm", input, running_mean=running_mean, weight=weight, bias=bias)
    counts, means, variances = stacked(_moments(input), group).unbind(1)
    count = counts[:, 0].sum().item()
    if count == 1:
        raise ValueError("SyncBatchNorm: Expected more than 1 value per channel when training, among all the ranks")
    shares = counts.detach() / max(count, 1)
    mean = (shares * means).sum(0)
    var = (shares * (variances + (means - mean).square())).sum(0)  # the mean of squares would cancel
    if count and running_mean is not None and running_var is not None:
        with no_grad():
            for running, new in (running_mean, mean), (running_var, var * (count / (count - 1))):
                running.add_((new - running) * momentum)
    column = (-1, *[1] * (input.ndim - 2))
    weight, bias = (None if each is None else each.view(column) for each in (weight, bias))
    return by_given_moments(input, mean.view(column), var.view(column), eps, weight, bias)


def _moments(input: Tensor) -> Tensor:
    """Each channel's count, mean and variance on this rank, as three rows."""
    x, dims = input.to(input.dtype._compute), (0, *range(2, input.ndim))
    if x.numel():
        var, mean = x.var(dims, correction=0), x.mean(dims)
    else:
        var = mean = x.sum(dims)  # zeros that depend on x, so that this rank joins the others' backward pass
    return stack([mean.new_full(mean.shape, x.numel() // x.shape[1]), mean, var])
