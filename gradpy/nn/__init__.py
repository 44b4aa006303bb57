"""Layers, losses and the `Module` that holds them."""

from gradpy.nn import functional, init, utils
from gradpy.nn.modules.activation import (
    ELU,
    GELU,
    SELU,
    Hardsigmoid,
    Hardswish,
    Hardtanh,
    LeakyReLU,
    LogSigmoid,
    LogSoftmax,
    Mish,
    ReLU,
    ReLU6,
    Sigmoid,
    SiLU,
    Softmax,
    Softplus,
    Tanh,
)
from gradpy.nn.modules.batchnorm import BatchNorm1d, BatchNorm2d
from gradpy.nn.modules.container import Sequential
from gradpy.nn.modules.conv import Conv2d
from gradpy.nn.modules.dropout import Dropout
from gradpy.nn.modules.flatten import Flatten
from gradpy.nn.modules.linear import Identity, Linear
from gradpy.nn.modules.loss import CrossEntropyLoss, MSELoss, NLLLoss
from gradpy.nn.modules.module import Module
from gradpy.nn.modules.pooling import MaxPool2d
from gradpy.nn.parameter import Parameter

__all__ = [
    "BatchNorm1d", "BatchNorm2d", "Conv2d", "CrossEntropyLoss", "Dropout", "ELU", "Flatten", "GELU", "Hardsigmoid",
    "Hardswish", "Hardtanh", "Identity", "LeakyReLU", "Linear", "LogSigmoid", "LogSoftmax", "MSELoss", "MaxPool2d",
    "Mish", "Module", "NLLLoss", "Parameter", "ReLU", "ReLU6", "SELU", "Sequential", "SiLU", "Sigmoid", "Softmax",
    "Softplus", "Tanh",
    "functional", "init", "utils",
]  # fmt: skip
