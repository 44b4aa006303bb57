"""Every declared function by name. Importing this also gives `Tensor` its methods.

Type checkers and editors read `exports.pyi` instead, which `make names` writes from the declarations.
"""

import importlib
import pkgutil

from gradpy import ops
from gradpy.ops.declare import FUNCTIONS

for _heading in pkgutil.iter_modules(ops.__path__, "gradpy.ops."):
    importlib.import_module(_heading.name)

globals().update(FUNCTIONS)
__all__ = sorted(FUNCTIONS)
