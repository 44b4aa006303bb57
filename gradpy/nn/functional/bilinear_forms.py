"""A layer that is linear in each of two inputs."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.errors import RankError
from gradpy.ops.base import op
from gradpy.ops.placement import together
from gradpy.ops.products import linear

__all__ = ["bilinear"]


@op
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input1 @ weight[i] @ input2 + bias[i]` for each output `i`, over the last dimension."""
    features = input1.shape[-1:] + input2.shape[-1:]
    if input1.shape[:-1] != input2.shape[:-1] or len(features) != 2 or weight.shape[1:] != features:
        raise RankError(
            f"bilinear: inputs of shape {list(input1.shape)} and {list(input2.shape)} do not match each other "
            f"and a weight of shape {list(weight.shape)}"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise RankError(f"bilinear: bias of shape {list(bias.shape)} does not match weight {list(weight.shape)}")
    input1, input2, weight, bias = together("bilinear", input1, input2, weight, bias)
    # One large product first, then a small one for each sample.
    halfway = linear(input2, weight.flatten(0, 1)).unflatten(-1, weight.shape[:2])
    result = (halfway * input1.unsqueeze(-2)).sum(-1)
    return result if bias is None else result + bias
