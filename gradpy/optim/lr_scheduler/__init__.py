"""Schedules that change an optimizer's learning rates as training goes on.

Their attributes have PyTorch's names, even the private ones: they are the keys of a saved state.
"""

from gradpy.optim.lr_scheduler.base import LRScheduler
from gradpy.optim.lr_scheduler.combined import ChainedScheduler, SequentialLR
from gradpy.optim.lr_scheduler.cosine import CosineAnnealingLR, CosineAnnealingWarmRestarts
from gradpy.optim.lr_scheduler.cycles import CyclicLR, OneCycleLR
from gradpy.optim.lr_scheduler.factors import ConstantLR, ExponentialLR, LinearLR, MultiStepLR, PolynomialLR, StepLR
from gradpy.optim.lr_scheduler.functions import LambdaLR, MultiplicativeLR
from gradpy.optim.lr_scheduler.plateau import ReduceLROnPlateau

_LRScheduler = LRScheduler  # its older name, which many scripts still subclass

__all__ = [
    "ChainedScheduler", "ConstantLR", "CosineAnnealingLR", "CosineAnnealingWarmRestarts", "CyclicLR", "ExponentialLR",
    "LRScheduler", "LambdaLR", "LinearLR", "MultiStepLR", "MultiplicativeLR", "OneCycleLR", "PolynomialLR",
    "ReduceLROnPlateau", "SequentialLR", "StepLR",
]  # fmt: skip
