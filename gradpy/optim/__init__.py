"""Optimizers, and schedules for their learning rates."""

from gradpy.optim import lr_scheduler, swa_utils
from gradpy.optim.adadelta import Adadelta
from gradpy.optim.adagrad import Adagrad
from gradpy.optim.adam import Adam
from gradpy.optim.adamax import Adamax
from gradpy.optim.adamw import AdamW
from gradpy.optim.lbfgs import LBFGS
from gradpy.optim.nadam import NAdam
from gradpy.optim.optimizer import Optimizer
from gradpy.optim.radam import RAdam
from gradpy.optim.rmsprop import RMSprop
from gradpy.optim.sgd import SGD

__all__ = [
    "LBFGS", "SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "NAdam", "Optimizer", "RAdam", "RMSprop",
    "lr_scheduler", "swa_utils",
]  # fmt: skip
