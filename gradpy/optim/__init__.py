"""Optimizers, and schedules for their learning rates."""

from gradpy.optim import lr_scheduler, swa_utils
from gradpy.optim.adadelta import Adadelta
from gradpy.optim.adafactor import Adafactor
from gradpy.optim.adagrad import Adagrad
from gradpy.optim.adam import Adam
from gradpy.optim.adamax import Adamax
from gradpy.optim.adamw import AdamW
from gradpy.optim.asgd import ASGD
from gradpy.optim.lbfgs import LBFGS
from gradpy.optim.muon import Muon
from gradpy.optim.nadam import NAdam
from gradpy.optim.optimizer import Optimizer
from gradpy.optim.radam import RAdam
from gradpy.optim.rmsprop import RMSprop
from gradpy.optim.rprop import Rprop
from gradpy.optim.sgd import SGD
from gradpy.optim.sparse_adam import SparseAdam

__all__ = [
    "ASGD", "LBFGS", "SGD", "Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "Adamax", "Muon", "NAdam", "Optimizer",
    "RAdam", "RMSprop", "Rprop", "SparseAdam", "lr_scheduler", "swa_utils",
]  # fmt: skip
