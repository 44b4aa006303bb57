"""torchvision's second path to the classes of `gradpy.vision.transforms`."""

from gradpy.vision.transforms import *  # noqa: F403
from gradpy.vision.transforms import __all__ as __all__
