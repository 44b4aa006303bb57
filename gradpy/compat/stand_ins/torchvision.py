"""Found as `torchvision` once `gradpy run` has put this folder on the path, which child processes inherit."""

import importlib.util
import os
import sys

if importlib.util.find_spec("gradpy"):
    from gradpy.compat.aliases import installed_or_stand_in

    installed_or_stand_in(__name__, os.path.dirname(__file__))
else:  # the child is the Python of another environment, and keeps what it has
    sys.path[:] = [each for each in sys.path if each != os.path.dirname(__file__)]
    del sys.modules[__name__]
    importlib.import_module(__name__)
