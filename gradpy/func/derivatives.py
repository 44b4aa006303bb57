"""Reverse and forward mode as functions of functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history, standalone
from gradpy.autograd import forward_ad
from gradpy.core import pytree
from gradpy.engine.grad_mode import enable_grad, mode
from gradpy.engine.graph import Leaf, Node
from gradpy.engine.transforms import current, outside
from gradpy.engine.walk import walk
from gradpy.ops.creation import ones_like, zeros_like
from gradpy.ops.generator import RandomState

Argnums = int | tuple[int, ...]


def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `func(*primals)`, and a function from that result's gradient to the gradients of the primals.

    With `has_aux`, `func` returns a pair, whose second part is not differentiated and comes last.
    """
    given, tree = pytree.flatten(primals)
    for each in given:
        if not isinstance(each, Tensor):
            raise ValueError(f"an input to differentiate must be a Tensor, got {type(each).__name__}")
    recording, start = mode.enabled, Node("start", (), ()).sequence
    current.reverse += 1
    try:
        with enable_grad():
            inputs = [_watched(each, recording) for each in tensors("an input to differentiate", given)]
            edges = [history(each) for each in inputs]
            result, aux = split(func(*pytree.unflatten(inputs, tree)), has_aux)
    finally:
        current.reverse -= 1
    ends = [history(each) for each in tensors("a result to differentiate", pytree.leaves(result))]
    own = {edge[0] for edge in edges if edge and isinstance(edge[0], Leaf)}

    def shown(values: Any) -> Any:
        """Only what also depends on other leaves keeps its history, for whoever differentiates from outside."""
        keeps = recording and _reaches_others(pytree.leaves(values, Tensor), own, start)
        return values if keeps else pytree.map(Tensor._detached, values, Tensor)

    value = shown(result)

    def pull_back(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> tuple[Any, ...]:
        grads = _matching("cotangents", cotangents, result)
        if create_graph is None:
            create_graph = mode.enabled and (value is result or any(each.requires_grad for each in grads))
        roots = [(edge, each._expose()) for edge, each in zip(ends, grads) if edge]
        found = walk(roots, set(filter(None, edges)), retain_graph or create_graph, create_graph)
        slopes = [found[edge]._expose() if edge in found else zeros_like(x) for x, edge in zip(inputs, edges)]
        return pytree.unflatten(slopes, tree)

    return (value, pull_back, shown(aux))[: 2 + has_aux]


def _watched(x: Tensor, recording: bool) -> Tensor:
    """A node of its own, so that other uses of `x`, as in a closure, count as constants."""
    if not (recording and x.requires_grad):
        return x._detached().requires_grad_()
    view = standalone(x.view_as(x))
    view._unlinked = True  # like a leaf, it cannot be written
    return view


def _reaches_others(outputs: Sequence[Tensor], own: set[Leaf], start: float) -> bool:
    """Whether they depend on a node from before `start`, or on a later leaf. Those of inner transforms are gone."""
    seen: set[Node] = {edge[0] for each in outputs if (edge := history(each))}
    waiting = list(seen)
    while waiting:
        node = waiting.pop()
        if isinstance(node, Leaf) and node not in own and node.variable is not None:
            return True
        if node.sequence < start:
            return True
        found = {edge[0] for edge in node.edges if edge} - seen
        seen |= found
        waiting += found
    return False


def tensors(what: str, values: list[Any]) -> list[Tensor]:
    if not values:
        raise RuntimeError(f"expected {what}, but there is none")
    for each in values:
        if not (isinstance(each, Tensor) and each.dtype._inexact):
            kind = each.dtype if isinstance(each, Tensor) else type(each).__name__
            raise RuntimeError(f"{what} must be a floating point or complex Tensor, got {kind}")
    return values


def _matching(name: str, tree: Any, model: Any) -> list[Tensor]:
    """The leaves of `tree` in the order of those of `model`, whose structure and shapes it must have."""
    held, given = pytree.children(model), pytree.children(tree)
    if held is None and isinstance(tree, Tensor) and tree.shape == model.shape:
        return [tree]
    if held is None or given is None or held.keys() != given.keys():
        expected, found = (pytree.map(lambda x: list(x.shape), each, Tensor) for each in (model, tree))
        raise RuntimeError(f"expected {name} with the structure and shapes {expected}, got {found}")
    return [leaf for key, child in held.items() for leaf in _matching(name, given[key], child)]


def split(returned: Any, has_aux: bool) -> tuple[Any, Any]:
    if has_aux and not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError("with has_aux=True, the function must return a tuple of two: (output, aux)")
    return returned if has_aux else (returned, None)


def of_some(
    func: Callable[..., Any], argnums: Argnums, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Callable[[Any], Any], Any]:
    """`func` as a function of one value, which is the chosen argument or a tuple of them, and that value."""
    numbers = argnums if isinstance(argnums, tuple) else (argnums,)
    if not numbers or not all(isinstance(each, int) and -len(args) <= each < len(args) for each in numbers):
        raise RuntimeError(f"argnums must be an int or a tuple of ints among {len(args)} arguments, got {argnums!r}")
    places = [each % len(args) for each in numbers]
    if len(set(places)) < len(places):
        raise RuntimeError(f"argnums elements must be unique, got {argnums}")

    def partial(value: Any) -> Any:
        chosen = dict(zip(places, value if isinstance(argnums, tuple) else (value,)))
        return func(*[chosen.get(i, each) for i, each in enumerate(args)], **kwargs)

    return partial, tuple(args[i] for i in places) if isinstance(argnums, tuple) else args[argnums]


def grad_and_value(func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Like `grad`, but the new function returns the gradient and what `func` returned."""

    @functools.wraps(func, updated=())
    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        value, pull_back, *aux = vjp(*of_some(func, argnums, args, kwargs), has_aux=has_aux)
        if not isinstance(value, Tensor) or value.ndim or value.is_complex():
            raise RuntimeError("grad: the function must return one real 0-dim Tensor. For others, use vjp or jacrev.")
        retain = any(each.requires_grad for each in pytree.leaves(aux, Tensor))
        return pull_back(ones_like(value), retain_graph=retain)[0], (value, *aux) if has_aux else value

    return both


def grad(func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Return a function that gives the gradient of the number that `func` returns, for the arguments in `argnums`.

    With `has_aux`, `func` returns a pair, and the new function the gradient and that pair's second part.
    """
    both = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        found, value = both(*args, **kwargs)
        return (found, value[1]) if has_aux else found

    return gradient


def jvp(
    func: Callable[..., Any], primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> tuple[Any, ...]:
    """Return `func(*primals)`, and its derivative in the direction of `tangents`, by forward mode.

    With `strict`, a result that does not depend on the primals is an error, and not zeros.
    """
    if not isinstance(primals, tuple):
        raise RuntimeError(f"jvp: primals must be a tuple, as in jvp(f, (x,), (t,)), got {type(primals).__name__}")
    given, tree = pytree.flatten(primals)
    pairs = zip(tensors("a primal", given), tensors("a tangent", _matching("tangents", tangents, primals)))
    with forward_ad.dual_level():
        duals = [forward_ad.make_dual(*each) for each in pairs]
        result, aux = split(func(*pytree.unflatten(duals, tree)), has_aux)
        outputs, output_tree = pytree.flatten(result)
        if not outputs or not all(isinstance(each, Tensor) for each in outputs):
            raise RuntimeError("jvp: the function must return only Tensors, and at least one")
        level: Any = current.followers[-1]
        with outside(level):
            found = [level.of(each) for each in outputs]
    if strict and any(each is None for each in found):
        raise RuntimeError("jvp: an output does not depend on the primals, which strict=True forbids")
    slopes = [zeros_like(x) if each is None else each for x, each in zip(outputs, found)]
    return (result, pytree.unflatten(slopes, output_tree), aux)[: 2 + has_aux]


def linearize(func: Callable[..., Any], *primals: Any) -> tuple[Any, Callable[..., Any]]:
    """Return `func(*primals)`, and a function from tangents to the result's.

    That calls `func` again, with the same random numbers.
    """
    first = RandomState()

    def push_forward(*tangents: Any) -> Any:
        now = RandomState()
        first.restore()
        try:
            return jvp(func, primals, tangents)[1]
        finally:
            now.restore()

    return func(*primals), push_forward
