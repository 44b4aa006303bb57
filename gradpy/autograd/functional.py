"""Derivatives of whole functions of tensors, or of tuples of them. `func` has the newer forms, which nest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from gradpy._tensor import Tensor
from gradpy.autograd import forward_ad
from gradpy.autograd.batching import vmap
from gradpy.autograd.gradients import grad
from gradpy.engine.grad_mode import enable_grad
from gradpy.ops.creation import arange, ones_like, zeros_like
from gradpy.ops.joining import stack

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Function = Callable[..., Any]


def _each(function: Callable[[Any], Any], value: Any) -> Any:
    return tuple(map(function, value)) if isinstance(value, tuple) else function(value)


def _listed(value: Any) -> tuple[Tensor, ...]:
    values = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(each, Tensor) for each in values):
        raise TypeError(f"expected a Tensor or a tuple of Tensors, got {[type(each).__name__ for each in values]}")
    return values


def _like(model: Any, values: Sequence[Any]) -> Any:
    return tuple(values) if isinstance(model, tuple) else values[0]


def _watched(inputs: Any, create_graph: bool) -> tuple[Tensor, ...]:
    return tuple(x.clone() if create_graph and x.requires_grad else _leaf(x) for x in _listed(inputs))


def _leaf(x: Tensor) -> Tensor:
    leaf = x.detach()
    leaf._counter = x._counter  # so that it keeps the tangents of any forward mode around this call
    return leaf.requires_grad_()


def _vectors(v: Any, model: Any) -> tuple[Tensor, ...]:
    shapes = [each.shape for each in _listed(model)]
    if v is None and (len(shapes) > 1 or shapes[0].numel() != 1):
        raise RuntimeError("The vector v can only be None where it would be one Tensor with a single element")
    vectors = _listed(_each(ones_like, model) if v is None else v)
    if [each.shape for each in vectors] != shapes:
        raise RuntimeError(f"v has invalid size: expected {shapes}, got {[each.shape for each in vectors]}")
    return vectors


def _pulled(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], grads: Sequence[Tensor], create_graph: bool, strict: bool
) -> tuple[Tensor, ...]:
    """Zeros where the outputs do not depend on an input, or with `strict` an error."""
    pairs = [(y, each) for y, each in zip(outputs, grads) if y.requires_grad or strict]
    if not pairs:
        return tuple(map(zeros_like, inputs))
    roots, weights = zip(*pairs)
    return grad(roots, inputs, weights, True, create_graph, materialize_grads=not strict)


def places_in(tensors: Sequence[Tensor]) -> Tensor:
    """A number for each element of all the tensors together."""
    return arange(sum(each.numel() for each in tensors), device=tensors[0].device)


def unit_vector(tensors: Sequence[Tensor], place: Tensor) -> list[Tensor]:
    """Tensors like these, with a 1 at one of those places. Made inside `vmap`, they take only a chunk's memory."""
    parts = (places_in(tensors) == place).to(tensors[0].dtype).split([each.numel() for each in tensors])
    return [part.reshape(x.shape).to(x.device, x.dtype) for part, x in zip(parts, tensors)]


def by_input(columns: Tensor, inputs: Sequence[Tensor]) -> list[Tensor]:
    """The blocks of a Jacobian whose last dimension runs over those unit vectors."""
    parts = columns.split([x.numel() for x in inputs], -1)
    return [each.reshape(each.shape[:-1] + x.shape) for each, x in zip(parts, inputs)]


@enable_grad()
def vjp(
    func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """Return `func(*inputs)`, and `v` times its Jacobian."""
    arguments = _watched(inputs, create_graph)
    result = func(*arguments)
    found = _pulled(_listed(result), arguments, _vectors(v, result), create_graph, strict)
    return result if create_graph else _each(Tensor.detach, result), _like(inputs, found)


@enable_grad()
def jvp(
    func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """Return `func(*inputs)`, and its Jacobian times `v`. It needs only `backward`, which it differentiates."""
    arguments = _watched(inputs, create_graph)
    result = func(*arguments)
    probes = [zeros_like(each, requires_grad=True) for each in _listed(result)]
    pulled = _pulled(_listed(result), arguments, probes, True, strict)
    found = _pulled(pulled, probes, _vectors(v, inputs), create_graph, strict)
    return result if create_graph else _each(Tensor.detach, result), _like(result, found)


@enable_grad()
def jacobian(
    func: Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Return the derivatives of `func(*inputs)`, of shape (*result, *input). Tuples nest as `[result][input]`.

    With `strict`, a result that does not depend on an input is an error, and not zeros. It takes a backward pass for
    each element of the result, or with `vectorize` one batched pass. "forward-mode" takes one batched forward pass.
    """
    if strategy not in ("reverse-mode", "forward-mode"):
        raise AssertionError(f'strategy must be "reverse-mode" or "forward-mode", got {strategy!r}')
    if strict and vectorize:
        raise RuntimeError("strict=True and vectorize=True are not supported together")
    if strategy == "forward-mode":
        if create_graph or not vectorize:
            raise NotImplementedError('"forward-mode" needs vectorize=True and create_graph=False')
        return _by_columns(func, inputs)
    arguments = _watched(inputs, create_graph)

    def blocks(y: Tensor) -> Any:
        if not (y.numel() and (y.requires_grad or strict)):
            return _like(inputs, [x.new_zeros(y.shape + x.shape) for x in arguments])
        rows = None
        if vectorize:
            with suppress(RuntimeError):  # a `backward` that reads values cannot be batched, but can be looped
                row_at = vmap(lambda place: _pulled([y], arguments, unit_vector([y], place), create_graph, False))
                rows = row_at(places_in([y]))
        if rows is None:
            each_row = [_pulled([each], arguments, [ones_like(each)], create_graph, strict) for each in y.flatten()]
            rows = map(stack, zip(*each_row))
        return _like(inputs, [each.reshape(y.shape + x.shape) for each, x in zip(rows, arguments)])

    return _each(blocks, func(*arguments))


def _by_columns(func: Function, inputs: Any) -> Any:
    arguments = [each._detached() for each in _listed(inputs)]

    def tangent(y: Tensor) -> Tensor:
        found = forward_ad.unpack_dual(y).tangent
        return zeros_like(y) if found is None else found._detached()

    def column(place: Tensor) -> Any:
        with forward_ad.dual_level():
            return _each(tangent, func(*map(forward_ad.make_dual, arguments, unit_vector(arguments, place))))

    columns = vmap(column, out_dims=-1)(places_in(arguments))
    return _each(lambda each: _like(inputs, by_input(each, arguments)), columns)


def _gradient_of(func: Function, inputs: Any, strict: bool, values: list[Tensor]) -> Function:
    """The gradient of a function whose result has one element, as a function. It adds each result to `values`."""

    def gradient(*arguments: Tensor) -> Any:
        arguments = tuple(x if x.requires_grad else _leaf(x) for x in arguments)
        values.append(result := func(*arguments))
        if not isinstance(result, Tensor) or result.numel() != 1:
            raise RuntimeError("hessian: the function must return one tensor of one element")
        return _like(inputs, _pulled([result], arguments, [ones_like(result)], True, strict))

    return gradient


def hessian(
    func: Callable[..., Tensor],
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """Return the second derivatives of a function whose result has one element."""
    gradient = _gradient_of(func, inputs, strict, [])
    return jacobian(gradient, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)


def vhp(
    func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """Return the one element of `func(*inputs)`, and `v` times its Hessian."""
    return _second(vjp, func, inputs, v, create_graph, strict)


def hvp(
    func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """Return the one element of `func(*inputs)`, and its Hessian times `v`. `vhp` is quicker, and usually equal."""
    return _second(jvp, func, inputs, v, create_graph, strict)


def _second(
    product: Function, func: Function, inputs: Any, v: Any, create_graph: bool, strict: bool
) -> tuple[Any, Any]:
    values: list[Tensor] = []
    _, found = product(_gradient_of(func, inputs, strict, values), inputs, v, create_graph, strict)
    return values[0] if create_graph else values[0].detach(), found
