"""Pooling."""

from gradpy.nn.functional.pooling.average import *
from gradpy.nn.functional.pooling.maximum import *
from gradpy.nn.functional.pooling.volumes import *
