"""Optimizers, and schedules for their learning rates."""

from gradpy.optim import lr_scheduler
from gradpy.optim.adam import Adam, AdamW
from gradpy.optim.optimizer import Optimizer
from gradpy.optim.sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "lr_scheduler"]
