"""Pooling."""

from gradpy.nn.functional.pooling.average import *
from gradpy.nn.functional.pooling.fractional import *
from gradpy.nn.functional.pooling.maximum import *
from gradpy.nn.functional.pooling.power import *
from gradpy.nn.functional.pooling.unpooling import *
from gradpy.nn.functional.pooling.volumes import *
from gradpy.nn.functional.pooling.with_indices import *
