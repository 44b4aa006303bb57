"""Losses."""

from gradpy.nn.functional.loss.classification import *
from gradpy.nn.functional.loss.margin import *
from gradpy.nn.functional.loss.regression import *
