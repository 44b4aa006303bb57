"""Transforms of PIL images, and of tensors of shape (..., channels, height, width)."""

from gradpy.vision.transforms import base, fixed, functional, random_colour, random_geometry, v2
from gradpy.vision.transforms.base import *
from gradpy.vision.transforms.fixed import *
from gradpy.vision.transforms.geometry import InterpolationMode
from gradpy.vision.transforms.random_colour import *
from gradpy.vision.transforms.random_geometry import *

__all__ = ["InterpolationMode", "functional", "v2"]
__all__ += base.__all__
__all__ += fixed.__all__
__all__ += random_colour.__all__
__all__ += random_geometry.__all__
