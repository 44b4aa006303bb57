"""The path under which older pickles name what is in `gradpy.optim.swa_utils`."""

from gradpy.optim.swa_utils import *  # noqa: F403
