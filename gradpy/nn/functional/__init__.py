"""The layers and losses as plain functions, one file a family."""

from gradpy.nn.functional.activation import (
    elu,
    elu_,
    gelu,
    hardsigmoid,
    hardswish,
    hardtanh,
    hardtanh_,
    leaky_relu,
    leaky_relu_,
    log_softmax,
    logsigmoid,
    mish,
    relu,
    relu6,
    relu_,
    selu,
    selu_,
    sigmoid,
    silu,
    softmax,
    softplus,
    tanh,
)
from gradpy.nn.functional.dropouts import dropout
from gradpy.nn.functional.loss import cross_entropy, mse_loss, nll_loss
from gradpy.nn.functional.normalization import batch_norm
from gradpy.ops.conv import conv2d
from gradpy.ops.pool import max_pool2d
from gradpy.ops.products import linear

__all__ = [
    "batch_norm", "conv2d", "cross_entropy", "dropout", "elu", "elu_", "gelu", "hardsigmoid", "hardswish",
    "hardtanh", "hardtanh_", "leaky_relu", "leaky_relu_", "linear", "log_softmax", "logsigmoid", "max_pool2d", "mish",
    "mse_loss", "nll_loss", "relu", "relu6", "relu_", "selu", "selu_", "sigmoid", "silu", "softmax", "softplus",
    "tanh",
]  # fmt: skip
