"""Derivatives of whole functions. A Jacobian costs one backward pass for each element of the result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.autograd.gradients import grad
from gradpy.engine.grad_mode import enable_grad
from gradpy.ops.joining import stack

__all__ = ["hessian", "jacobian"]


def _each(function: Callable[[Any], Any], value: Any) -> Any:
    return tuple(map(function, value)) if isinstance(value, tuple) else function(value)


@enable_grad()
def jacobian(
    func: Callable[..., Any], inputs: Any, create_graph: bool = False, strict: bool = False, vectorize: bool = False
) -> Any:
    """Return the derivatives of `func(*inputs)`, of shape (*result, *input). Tuples nest as `[result][input]`.

    With `strict`, a result that does not depend on an input is an error, and not zeros. `vectorize` changes nothing.
    """
    tracked = _each(lambda x: x.clone() if create_graph and x.requires_grad else x.detach().requires_grad_(), inputs)
    arguments = tracked if isinstance(tracked, tuple) else (tracked,)

    def blocks(result: Tensor) -> Any:
        if result.numel() and (result.requires_grad or strict):
            rows = [
                grad(y, arguments, None, True, create_graph, materialize_grads=not strict) for y in result.flatten()
            ]
            found = tuple(stack(each).view(result.shape + x.shape) for each, x in zip(zip(*rows), arguments))
        else:
            found = tuple(x.new_zeros(result.shape + x.shape) for x in arguments)
        return found if isinstance(inputs, tuple) else found[0]

    return _each(blocks, func(*arguments))


def hessian(
    func: Callable[..., Tensor], inputs: Any, create_graph: bool = False, strict: bool = False, vectorize: bool = False
) -> Any:
    """Return the second derivatives of a function whose result has one element."""

    def single(*arguments: Tensor) -> Tensor:
        result = func(*arguments)
        if not isinstance(result, Tensor) or result.numel() != 1:
            raise RuntimeError("hessian: the function must return one tensor of one element")
        return result.reshape(())

    def first(*arguments: Tensor) -> Any:
        return jacobian(single, arguments if isinstance(inputs, tuple) else arguments[0], True, strict)

    return jacobian(first, inputs, create_graph, strict)
