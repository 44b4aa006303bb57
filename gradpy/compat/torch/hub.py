"""`gradpy.hub`, and the names that libraries import from PyTorch's although they are not public."""

from urllib.parse import urlparse as urlparse

from tqdm import tqdm as tqdm

from gradpy.hub import *  # noqa: F403
from gradpy.hub import __all__ as __all__
from gradpy.hub.downloads import HASH_REGEX as HASH_REGEX
from gradpy.hub.downloads import torch_home

_get_torch_home = torch_home
