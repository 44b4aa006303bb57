"""The older home of `hub.load_state_dict_from_url`. torchvision imports `tqdm` from here."""

from tqdm import tqdm as tqdm

from gradpy.hub import load_state_dict_from_url

load_url = load_state_dict_from_url
