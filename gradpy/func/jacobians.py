"""Whole Jacobians, as one batched pass over unit vectors."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.autograd.batching import vmap
from gradpy.autograd.functional import by_input, places_in, unit_vector
from gradpy.core import pytree
from gradpy.func.derivatives import Argnums, jvp, of_some, split, tensors, vjp
from gradpy.ops.joining import stack


def jacrev(
    func: Callable[..., Any], argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Callable[..., Any]:
    """Return a function that gives the Jacobian of `func` by reverse mode, which suits few outputs.

    Each block has shape (*output, *input), and they nest as `[output][input]`. `chunk_size` bounds the rows of a pass.
    With 1, nothing is batched.
    """
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"jacrev: chunk_size should be None or greater than 0, got {chunk_size}")

    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, chosen = of_some(func, argnums, args, kwargs)
        result, pull_back, *aux = vjp(partial, chosen, has_aux=has_aux)
        (outputs, output_tree), (inputs, input_tree) = _real(result), _real(chosen)

        def row_at(place: Tensor) -> list[Tensor]:
            return pytree.leaves(pull_back(pytree.unflatten(unit_vector(outputs, place), output_tree)))

        places = places_in(outputs)
        if chunk_size == 1 and len(places):
            rows = [stack(each) for each in zip(*map(row_at, places))]
        else:
            rows = vmap(row_at, chunk_size=chunk_size)(places)
        parts = zip(*(each.split([y.numel() for y in outputs]) for each in rows))
        blocks = [[part.reshape(y.shape + x.shape) for part, x in zip(row, inputs)] for row, y in zip(parts, outputs)]
        found = pytree.unflatten([pytree.unflatten(each, input_tree) for each in blocks], output_tree)
        return (found, *aux) if has_aux else found

    return jacobian


def jacfwd(
    func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Callable[..., Any]:
    """Like `jacrev`, by forward mode, which suits few inputs. `randomness` is as for `vmap`."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, chosen = of_some(func, argnums, args, kwargs)
        inputs, input_tree = _real(chosen)

        def column(place: Tensor) -> Any:
            tangent = pytree.unflatten(unit_vector(inputs, place), input_tree)
            return jvp(lambda x: split(partial(x), has_aux), (chosen,), (tangent,), has_aux=True)[1:]

        aux_differs = has_aux and randomness == "different"
        mapped = vmap(column, out_dims=(-1, 0 if aux_differs else None), randomness=randomness)
        columns, aux = mapped(places_in(inputs))
        leaves, output_tree = pytree.flatten(columns)
        _refuse_complex(leaves)
        found = pytree.unflatten([pytree.unflatten(by_input(x, inputs), input_tree) for x in leaves], output_tree)
        return (found, pytree.map(lambda x: x[0], aux) if aux_differs else aux) if has_aux else found

    return jacobian


def hessian(func: Callable[..., Any], argnums: Argnums = 0) -> Callable[..., Any]:
    """Return a function that gives the second derivatives of `func`, by forward over reverse mode."""
    return jacfwd(jacrev(func, argnums), argnums)


def _real(tree: Any) -> tuple[list[Tensor], pytree.Structure | None]:
    leaves, structure = pytree.flatten(tree)
    _refuse_complex(tensors("what a Jacobian relates", leaves))
    return leaves, structure


def _refuse_complex(leaves: list[Tensor]) -> None:
    if any(each.is_complex() for each in leaves):
        raise RuntimeError("a Jacobian needs real inputs and outputs: use view_as_real")
