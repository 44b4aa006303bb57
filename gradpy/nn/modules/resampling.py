"""The path under which older pickles name these layers."""

from gradpy.nn.modules.fold import *  # noqa: F403
from gradpy.nn.modules.pixelshuffle import *  # noqa: F403
from gradpy.nn.modules.upsampling import *  # noqa: F403
