"""Losses that hold the layer which makes their logits."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.nn import functional as F
from gradpy.nn.functional.loss.projected import LinearCrossEntropyOptions
from gradpy.nn.modules.container import ModuleList, Sequential
from gradpy.nn.modules.linear import Linear
from gradpy.nn.modules.loss import _WeightedLoss
from gradpy.nn.modules.module import Module
from gradpy.ops.checks import refuse
from gradpy.ops.joining import cat

__all__ = ["AdaptiveLogSoftmaxWithLoss", "LinearCrossEntropyLoss", "LinearCrossEntropyOptions"]


class OutputAndLoss(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """A cheap softmax over many classes, numbered from the most frequent (Grave et al., 2017).

    The head predicts a class below the first of the `cutoffs`, or one of the clusters between the others. Each
    cluster picks among its own classes from `div_value` times fewer features than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.cutoffs = [*cutoffs, n_classes]
        if len(self.cutoffs) < 2 or not all(a < b == int(b) for a, b in itertools.pairwise([0, *self.cutoffs])):
            raise ValueError(f"cutoffs must be rising integers from 1 to {n_classes - 1}, got {list(cutoffs)}")
        self.in_features, self.n_classes, self.div_value, self.head_bias = in_features, n_classes, div_value, head_bias
        self.shortlist_size, self.n_clusters = self.cutoffs[0], len(self.cutoffs) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (start, end) in enumerate(itertools.pairwise(self.cutoffs), 1):
            sizes = itertools.pairwise((in_features, int(in_features // div_value**depth), end - start))
            self.tail.append(Sequential(*(Linear(a, b, False, device, dtype) for a, b in sizes)))

    def reset_parameters(self) -> None:
        """Draw every weight afresh."""
        for each in self.modules():
            if isinstance(each, Linear):
                each.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> OutputAndLoss:
        """Return each target's log-probability, and minus their mean. A cluster sees only its own samples, so this
        waits for the targets."""
        if target_.ndim > 1 or input_.ndim != target_.ndim + 1 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                f"AdaptiveLogSoftmaxWithLoss: expected a target for each row of a matrix or for one vector, got shapes "
                f"{list(input_.shape)} and {list(target_.shape)}"
            )
        input, target = input_.reshape(target_.numel(), input_.shape[-1]), target_.reshape(-1)
        refuse((target < 0) | (target >= self.n_classes), f"target values must be from 0 to {self.n_classes - 1}")
        output, in_head = input.new_zeros(len(input)), target
        for cluster, (start, end) in enumerate(itertools.pairwise(self.cutoffs)):
            inside = (target >= start) & (target < end)
            in_head = in_head.masked_fill(inside, self.shortlist_size + cluster)
            if len(rows := inside.nonzero().squeeze(1)):
                losses = F.cross_entropy(self.tail[cluster](input[rows]), target[rows] - start, reduction="none")
                output = output.index_add(0, rows, -losses.to(output.dtype))
        output = output - F.cross_entropy(self.head(input), in_head, reduction="none")
        return OutputAndLoss(output.view(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """Return the log-probability of every class."""
        short, *clusters = self.head(input).log_softmax(1).split([self.shortlist_size, *[1] * self.n_clusters], 1)
        return cat([short, *(tail(input).log_softmax(1) + share for tail, share in zip(self.tail, clusters))], 1)

    def predict(self, input: Tensor) -> Tensor:
        """Return the likeliest class. Only the samples for which the head prefers a cluster need `log_prob`."""
        best = self.head(input).argmax(1)
        rows = (best >= self.shortlist_size).nonzero().squeeze(1)
        return best.index_copy(0, rows, self.log_prob(input[rows]).argmax(1)) if len(rows) else best


class LinearCrossEntropyLoss(_WeightedLoss):
    """The cross-entropy of a linear layer's logits, which have the shape (batch, num_classes, *out_features)."""

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        *,
        out_features: tuple[int, ...] = (),
        bias: bool = False,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
        reduction: str = "mean",
        weight: Tensor | None = None,
        ignore_index: int | None = None,
        label_smoothing: float = 0.0,
        options: LinearCrossEntropyOptions | None = None,
    ) -> None:
        super().__init__(weight, reduction=reduction)
        self.num_classes, self.out_features, self.options = num_classes, out_features, options
        self.ignore_index, self.label_smoothing = ignore_index, label_smoothing
        self.linear = Linear(in_features, num_classes * math.prod(out_features), bias, device, dtype)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        outputs, bias = (self.num_classes, *self.out_features), self.linear.bias
        return F.linear_cross_entropy(
            input,
            self.linear.weight.unflatten(0, outputs),
            target,
            linear_bias=None if bias is None else bias.view(outputs),
            weight=self.weight,
            reduction=self.reduction,
            ignore_index=self.ignore_index,
            label_smoothing=self.label_smoothing,
            options=self.options,
        )

    def extra_repr(self) -> str:
        return (
            f"in_features={self.linear.in_features}, num_classes={self.num_classes}, out_features={self.out_features}, "
            f"bias={self.linear.bias is not None}, reduction={self.reduction}, ignore_index={self.ignore_index}, "
            f"label_smoothing={self.label_smoothing}, options={self.options}"
        )
