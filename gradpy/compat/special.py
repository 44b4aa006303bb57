"""The path under which older pickles name what is in `gradpy.special`."""

from gradpy.special import *  # noqa: F403
