"""Collectives for PyTorch's compiler, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "all_to_all_single_autograd wait_tensor")
