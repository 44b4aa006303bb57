"""The layers' functions that PyTorch also has at its top level, where some take their arguments in another form."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core.shapes import Dims
from gradpy.nn import functional as F
from gradpy.nn.functional import (
    adaptive_avg_pool1d,
    avg_pool1d,
    bilinear,
    celu,
    channel_shuffle,
    conv3d,
    conv_tbc,
    conv_transpose3d,
    group_norm,
    hardshrink,
    max_pool1d_with_indices,
    max_pool3d,
    pdist,
    pixel_shuffle,
    pixel_unshuffle,
    prelu,
    rms_norm,
    rrelu,
    selu,
    threshold,
)
from gradpy.nn.functional.rnn import CELLS, Weights, run_steps
from gradpy.primitives.recurrence import Run

__all__ = [
    "adaptive_avg_pool1d", "adaptive_max_pool1d", "alpha_dropout", "avg_pool1d", "batch_norm", "bilinear", "celu",
    "channel_shuffle", "constant_pad_nd", "conv3d", "conv_tbc", "conv_transpose3d", "convolution", "dropout",
    "embedding", "feature_alpha_dropout", "grid_sampler", "grid_sampler_2d", "grid_sampler_3d", "group_norm",
    "gru_cell", "hardshrink", "instance_norm", "layer_norm", "lstm_cell", "max_pool1d_with_indices", "max_pool3d",
    "native_group_norm", "native_layer_norm", "norm_except_dim", "pdist", "pixel_shuffle", "pixel_unshuffle", "prelu",
    "rms_norm", "rnn_relu_cell", "rnn_tanh_cell", "rrelu", "selu", "threshold",
]  # fmt: skip


def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """See `nn.functional.dropout`."""
    return F.dropout(input, p, train)


def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """See `nn.functional.alpha_dropout`."""
    return F.alpha_dropout(input, p, train)


def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """See `nn.functional.feature_alpha_dropout`."""
    return F.feature_alpha_dropout(input, p, train)


def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int = -1, scale_grad_by_freq: bool = False, sparse: bool = False
) -> Tensor:
    """Like `nn.functional.embedding`, but a negative `padding_idx` means none."""
    padding = None if padding_idx < 0 else padding_idx
    return F.embedding(indices, weight, padding, scale_grad_by_freq=scale_grad_by_freq, sparse=sparse)


def constant_pad_nd(input: Tensor, pad: Sequence[int], value: float = 0) -> Tensor:
    """`nn.functional.pad` with a constant."""
    return F.pad(input, pad, value=value)


def adaptive_max_pool1d(input: Tensor, output_size: int | Sequence[int]) -> tuple[Tensor, Tensor]:
    """`nn.functional.adaptive_max_pool1d`, with the indices."""
    return F.adaptive_max_pool1d(input, output_size, True)


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Dims,
    padding: Dims,
    dilation: Dims,
    transposed: bool,
    output_padding: Dims,
    groups: int,
) -> Tensor:
    """Any of the convolutions, by the rank of `weight`."""
    if weight.ndim not in (3, 4, 5):
        raise RuntimeError(f"convolution: expected a 3-D to 5-D weight, got shape {list(weight.shape)}")
    if transposed:
        spread = (F.conv_transpose1d, F.conv_transpose2d, F.conv_transpose3d)[weight.ndim - 3]
        return spread(input, weight, bias, stride, padding, output_padding, groups, dilation)
    return (F.conv1d, F.conv2d, F.conv3d)[weight.ndim - 3](input, weight, bias, stride, padding, dilation, groups)


def grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    """`nn.functional.grid_sample`, with its modes as numbers."""
    if interpolation_mode not in range(3) or padding_mode not in range(3):
        raise RuntimeError(f"grid_sampler: a mode is 0, 1 or 2, got {interpolation_mode} and {padding_mode}")
    mode = ("bilinear", "nearest", "bicubic")[interpolation_mode]
    return F.grid_sample(input, grid, mode, ("zeros", "border", "reflection")[padding_mode], align_corners)


grid_sampler_2d = grid_sampler_3d = grid_sampler


def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """See `nn.functional.batch_norm`."""
    return F.batch_norm(input, running_mean, running_var, weight, bias, training, momentum, eps)


def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """See `nn.functional.instance_norm`."""
    return F.instance_norm(input, running_mean, running_var, weight, bias, use_input_stats, momentum, eps)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Tensor:
    """See `nn.functional.layer_norm`."""
    return F.layer_norm(input, normalized_shape, weight, bias, eps)


def _moments(input: Tensor, dims: Dims, keepdim: bool, eps: float) -> tuple[Tensor, Tensor]:
    return input.mean(dims, keepdim), (input.var(dims, correction=0, keepdim=keepdim) + eps).rsqrt()


def native_layer_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `layer_norm`, and without gradients the mean and the reciprocal of the deviation."""
    result = F.layer_norm(input, normalized_shape, weight, bias, eps)
    return result, *_moments(input.detach(), tuple(range(-len(normalized_shape), 0)), True, eps)


def native_group_norm(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, N: int, C: int, HxW: int, group: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `group_norm` of an input of those sizes, the mean and the reciprocal of the deviation."""
    result = F.group_norm(input, group, weight, bias, eps)
    return result, *_moments(input.reshape(N, group, C // group * HxW), 2, False, eps)


def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0) -> Tensor:
    """Return the norm of each slice of `dim`, keeping the other dimensions, or for -1 that of all elements."""
    if dim == -1:
        return v.norm(pow)
    return v.unsqueeze(-1).norm(pow, [d for d in range(v.ndim + 1) if d != dim % v.ndim], True).squeeze(-1)


def _step(mode: str, input: Tensor, state: Sequence[Tensor], weights: Weights) -> tuple[Tensor, ...]:
    projected = F.linear(input, weights.weight_ih, weights.bias_ih)
    gates = (CELLS[mode].gates * state[0].shape[-1], state[0].shape[-1])
    if (
        input.ndim != 2
        or {each.shape for each in state} != {(len(input), gates[1])}
        or weights.weight_hh.shape != gates
        or projected.shape[1] != gates[0]
    ):
        raise RuntimeError(
            f"{mode} cell: an input of shape {list(input.shape)} and a state of {list(state[0].shape)} do not fit "
            f"weights of shapes {list(weights.weight_ih.shape)} and {list(weights.weight_hh.shape)}"
        )
    return run_steps(Run(CELLS[mode], 1, len(input)), projected, tuple(state), weights)[1]


def lstm_cell(
    input: Tensor,
    hx: Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """One step of `nn.LSTMCell`, with these weights."""
    hidden, cell = hx
    return _step("LSTM", input, (hidden, cell), Weights(w_ih, w_hh, b_ih, b_hh))


def gru_cell(
    input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = None, b_hh: Tensor | None = None
) -> Tensor:
    """One step of `nn.GRUCell`, with these weights."""
    return _step("GRU", input, (hx,), Weights(w_ih, w_hh, b_ih, b_hh))[0]


def rnn_tanh_cell(
    input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = None, b_hh: Tensor | None = None
) -> Tensor:
    """One step of `nn.RNNCell`, with these weights."""
    return _step("RNN_TANH", input, (hx,), Weights(w_ih, w_hh, b_ih, b_hh))[0]


def rnn_relu_cell(
    input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = None, b_hh: Tensor | None = None
) -> Tensor:
    """One step of `nn.RNNCell` by `relu`, with these weights."""
    return _step("RNN_RELU", input, (hx,), Weights(w_ih, w_hh, b_ih, b_hh))[0]
