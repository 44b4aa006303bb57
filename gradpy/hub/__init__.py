"""Pretrained weights from a URL, and models from a folder that has a `hubconf.py`."""

from gradpy.hub.downloads import download_url_to_file, get_dir, load_state_dict_from_url, set_dir
from gradpy.hub.entry_points import help, list, load

__all__ = ["download_url_to_file", "get_dir", "help", "list", "load", "load_state_dict_from_url", "set_dir"]
