"""The transforms under torchvision's newer names. Each takes one image, not a sample with boxes or masks."""

from gradpy.vision.transforms import base, fixed, random_colour, random_geometry
from gradpy.vision.transforms.base import *
from gradpy.vision.transforms.fixed import *
from gradpy.vision.transforms.geometry import InterpolationMode
from gradpy.vision.transforms.random_colour import *
from gradpy.vision.transforms.random_geometry import *
from gradpy.vision.transforms.v2 import functional
from gradpy.vision.transforms.v2.conversion import Identity, ToDtype, ToImage, ToPureTensor

__all__ = ["Identity", "InterpolationMode", "ToDtype", "ToImage", "ToPureTensor", "functional"]
__all__ += base.__all__
__all__ += fixed.__all__
__all__ += random_colour.__all__
__all__ += random_geometry.__all__
