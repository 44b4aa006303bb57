"""The parts of PyTorch's native module that tensor subclasses use."""

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import DisableTorchFunction, DisableTorchFunctionSubclass, not_overridden

__all__ = [
    "DisableTorchFunction",
    "DisableTorchFunctionSubclass",
    "TensorBase",
    "_TensorBase",
    "_disabled_torch_function_impl",
]

TensorBase = _TensorBase = Tensor
_disabled_torch_function_impl = not_overridden
