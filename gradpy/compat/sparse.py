"""The path under which older pickles name what is in `gradpy.sparse`."""

from gradpy.sparse import *  # noqa: F403
from gradpy.sparse import SparseMatrix as SparseMatrix
