"""Transforms that take a function and return another: its derivatives, or its batched form. They nest."""

from gradpy.autograd.batching import vmap
from gradpy.func.derivatives import grad, grad_and_value, jvp, linearize, vjp
from gradpy.func.jacobians import hessian, jacfwd, jacrev
from gradpy.func.modules import replace_all_batch_norm_modules_, stack_module_state
from gradpy.nn.utils.stateless import functional_call

__all__ = [
    "functional_call", "grad", "grad_and_value", "hessian", "jacfwd", "jacrev", "jvp", "linearize",
    "replace_all_batch_norm_modules_", "stack_module_state", "vjp", "vmap",
]  # fmt: skip
