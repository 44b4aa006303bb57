"""Convolution, and the patches that it sums."""

from gradpy.nn.functional.conv.patches import *
from gradpy.nn.functional.conv.planes import *
from gradpy.nn.functional.conv.volumes import *
