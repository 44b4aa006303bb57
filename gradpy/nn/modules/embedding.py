"""The path under which older pickles name the embedding layers."""

from gradpy.nn.modules.sparse import *  # noqa: F403
