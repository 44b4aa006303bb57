"""Losses."""

from gradpy.nn.functional.loss.classification import *
from gradpy.nn.functional.loss.ctc import *
from gradpy.nn.functional.loss.margin import *
from gradpy.nn.functional.loss.projected import *
from gradpy.nn.functional.loss.regression import *
