"""What libraries use to replace a parameter that others already hold."""

from gradpy._tensor.tensor import Tensor

__all__ = ["swap_tensors"]


def swap_tensors(t1: Tensor, t2: Tensor) -> None:
    """Exchange the contents, attributes and classes of two tensors. Each stays the same object."""
    held = object.__new__(Tensor)
    for target, source in (held, t1), (t1, t2), (t2, held):
        target._adopt(source)
        target.__class__, target.__dict__ = type(source), vars(source)
