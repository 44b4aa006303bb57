"""Whose names are printed: `gradpy.float32` and `gpu:0`, or PyTorch's `torch.float32` and `cuda:0`."""

import os

_VARIABLE = "GRADPY_SPELLING"

package = "torch" if os.environ.get(_VARIABLE) == "torch" else "gradpy"


def follow_pytorch() -> None:
    """Print PyTorch's names from now on, here and in child processes. Devices that exist already keep theirs."""
    global package
    package = os.environ[_VARIABLE] = "torch"
