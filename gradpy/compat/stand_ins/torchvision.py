"""Found as `torchvision` once `gradpy run` has put this folder on the path, which child processes inherit."""

from gradpy.compat.aliases import stand_in

stand_in(__name__)
