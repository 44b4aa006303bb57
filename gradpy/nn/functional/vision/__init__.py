"""Resizing and warping images."""

from gradpy.nn.functional.vision.grids import *
from gradpy.nn.functional.vision.interpolation import *
from gradpy.nn.functional.vision.shuffle import *
