"""Pointwise: one formula over tensors and numbers, with promotion and broadcasting. The formula gives the gradient."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.backends.cpu import CPU
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.formula import complex as c
from gradpy.formula.formula import Formula
from gradpy.primitives import placement
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.inplace import bind_
from gradpy.primitives.jvps import TangentOf, by_transposing, total
from gradpy.primitives.memory import upload
from gradpy.primitives.record import Rule, unchanged

Operand = Tensor | dtypes.Scalar
Signature = tuple[Any, ...]  # for each operand, its layout or its Python type


_OF_NUMBERS = ("add", "sub", "mul", "div", "floor_divide")  # PyTorch lets both operands of these be numbers


class Typed(NamedTuple):
    """A formula, with what follows from its operands' layouts."""

    formula: Formula
    dtype: dtypes.dtype  # in which it computes
    layout: Layout  # of the result
    rounds: bool = False  # whether numbers must first be rounded to a narrow `dtype`, as they must to be compared


def apply(formula: Formula, *operands: Operand) -> Tensor:
    """The result of a formula, computed by one kernel."""
    backend = None
    signature: list[Any] = []
    mixed = False
    for each in operands:
        if isinstance(each, Tensor):
            array = each._array
            if backend is None:
                backend = array.storage.backend
            elif backend is not array.storage.backend:
                mixed = True
            signature.append(array.layout)
        elif type(each) in dtypes.OF_SCALAR:
            signature.append(type(each))
        else:
            return apply(formula, *_plain(formula.name, operands))
    if backend is None:
        if len(operands) != 2 or formula.name not in _OF_NUMBERS:
            raise TypeError(f"{formula.name}(): expected a Tensor, got {type(operands[0]).__name__}")
        first = dtypes.converted(np.array(operands[0]), dtypes.OF_SCALAR[type(operands[0])])
        return apply(formula, upload(CPU, first), operands[1])
    typed = _shape(formula, tuple(signature))
    if mixed or (typed.dtype._double and backend.device.type == "gpu"):
        backend = placement.meeting_place(formula.name, [x for x in operands if isinstance(x, Tensor)], typed.dtype)
        operands = tuple([placement.move(x, backend) if isinstance(x, Tensor) else x for x in operands])
        typed = _shape(formula, _signature(operands))
    return bind(POINTWISE, formula.name, backend, typed, *_rounded(operands, typed.dtype) if typed.rounds else operands)


def apply_(formula: Formula, target: Tensor, *others: Operand) -> Tensor:
    """Like `apply`, but the result replaces the first operand."""
    name, own = formula.name + "_", target._array.layout
    operands = [target, *[placement.beside(target, each) for each in _plain(name, others)]]
    typed = _shape(formula, _signature(operands))
    dtype, shape, _, _ = typed.layout.fields
    if typed.dtype._double and target.is_cuda:  # only by the default dtype, which a GPU cannot compute in
        typed = typed._replace(dtype=dtypes.single(typed.dtype))
    if shape != own.shape:
        raise RuntimeError(
            f"{name}: output with shape {list(own.shape)} doesn't match the broadcast shape {list(shape)}"
        )
    if not dtypes.can_cast(dtype, own.dtype):
        raise RuntimeError(f"{name}: result type {dtype} can't be cast to the output type {own.dtype}")
    return bind_(POINTWISE, name, target, typed, *_rounded(operands, typed.dtype) if typed.rounds else operands)


_CONJUGATE = Formula("conj", c.conj, 1)


def conjugated(x: Tensor) -> Tensor:
    """The gradient of a product has the conjugates of the other factors. A real tensor is its own."""
    return apply(_CONJUGATE, x) if x._array.layout.dtype.is_complex else x


def apply_contiguous(formula: Formula, *operands: Operand) -> Tensor:
    """Like `apply`, but the result is row-major however the operands are laid out."""
    return _apply_changed(formula, operands, lambda layout: contiguous(layout.dtype, layout.shape))


def apply_to(dtype: dtypes.dtype, formula: Formula, *operands: Operand) -> Tensor:
    """Like `apply`, but the result is stored in a narrow `dtype`, although some operands are float32."""
    if not dtype._narrow_float:
        return apply(formula, *operands)
    return _apply_changed(formula, operands, lambda layout: layout.replace(dtype=dtype))


def apply_complex(formula: Formula, *operands: Tensor) -> Tensor:
    """Like `apply`, but it computes with complex numbers although the operands, which are on one device, are real."""
    layout = _shape(formula, _signature(operands)).layout
    dtype = layout.dtype.to_complex()
    return apply_as(formula, dtype, backend_of(operands[0]), layout.replace(dtype=dtype), *operands)


def _apply_changed(formula: Formula, operands: Sequence[Operand], change: Callable[[Layout], Layout]) -> Tensor:
    operands = _plain(formula.name, operands)
    _, dtype, layout, _ = _shape(formula, _signature(operands))
    if change(layout) == layout:
        return apply(formula, *operands)
    backend = placement.meeting_place(formula.name, [each for each in operands if isinstance(each, Tensor)], dtype)
    moved = [placement.move(each, backend) if isinstance(each, Tensor) else each for each in operands]
    return apply_as(formula, dtype, backend, change(layout), *moved)


def apply_as(formula: Formula, dtype: dtypes.dtype, backend: Backend, layout: Layout, *operands: Operand) -> Tensor:
    """Like `apply`, but the caller chooses the dtype to compute in, and the result's layout."""
    return bind(POINTWISE, formula.name, backend, Typed(formula, dtype, layout), *operands)


@lru_cache(maxsize=2048)
def _shape(formula: Formula, signature: Signature) -> Typed:
    dtype, kind = _promote(signature), formula.kind
    dtype = dtype._compute if dtype._stored_only else dtype
    if kind in ("to_float", "real_to_float") and not dtype._inexact:
        dtype = dtypes.default()
    refused = {
        "numeric": dtype is dtypes.bool_,
        "integral": dtype._inexact,
        "floating": not dtype._inexact,
        "real": dtype.is_complex,
        "real_to_float": dtype.is_complex,
    }
    if refused.get(kind):
        raise NotImplementedError(f"{formula.name} is not implemented for {dtype}")
    if dtype.is_complex:
        c.check_meaning(formula.name, formula.outputs, [not _promote((each,)).is_complex for each in signature])
    layouts = [each for each in signature if isinstance(each, Layout)]
    shape = shapes.broadcast(formula.name, *(each.shape for each in layouts))
    real = dtype.is_complex and c.is_real_valued(formula.outputs[0])
    result = dtypes.bool_ if kind == "to_bool" else dtype.to_real() if real else dtype
    model = next((each for each in layouts if each.shape == shape and not each.is_broadcast), None)
    others = {each.dtype if isinstance(each, Layout) else None for each in signature} - {dtype}
    rounds = kind == "to_bool" and dtype._narrow_float and bool(others)
    return Typed(formula, dtype, model.fresh(result) if model else contiguous(result, shape), rounds)


def _rounded(operands: Sequence[Operand], dtype: dtypes.dtype) -> list[Operand]:
    return [placement.cast(x, dtype) if isinstance(x, Tensor) else dtypes.rounded(x, dtype) for x in operands]


def set_default_float(dtype: dtypes.dtype) -> None:
    dtypes.OF_SCALAR.update({float: dtype, complex: dtype.to_complex()})
    _shape.cache_clear()


def _forward(backend: Backend, out: Array, typed: Typed, *operands: Operand) -> None:
    formula, dtype, _, _ = typed
    args: list[Array | dtypes.Scalar] = []
    for each in operands:
        args.append(each._array if isinstance(each, Tensor) else dtypes.wrap_scalar(each, dtype))
    backend.pointwise(formula, dtype, [out], args)


def _vjp(result: Tensor, typed: Typed, *operands: Operand) -> list[Rule]:
    if not typed.layout.dtype._inexact:
        return []
    saved, shape, complex = (*operands, result), typed.layout.shape, typed.dtype.is_complex
    rules: list[Rule] = []
    for each, (gradient, uses) in zip(
        operands, typed.formula.complex_gradients if complex else typed.formula.gradients
    ):
        if not (gradient and isinstance(each, Tensor)):
            rules.append((each, unchanged))
            continue
        own = each._array.layout
        if complex:
            rules.append((each, _complex_gradient, typed.dtype, own.dtype, gradient, *[saved[i] for i in uses]))
            continue
        dtype = own.dtype if own.shape == shape else dtypes.float32  # terms that are yet to be summed are not narrowed
        rules.append((each, _gradient, dtype, gradient, *[saved[i] for i in uses]))
    return rules


def _gradient(grad: Tensor, dtype: dtypes.dtype, formula: Formula, *saved: Operand) -> Tensor:
    return apply_to(dtype, formula, grad, *saved) if dtype._narrow_float else apply(formula, grad, *saved)


def _complex_gradient(
    grad: Tensor, dtype: dtypes.dtype, own: dtypes.dtype, formula: Formula, *saved: Operand
) -> Tensor:
    """It computes with complex numbers even if all that it reads is real. A real operand gets the real part."""
    layout = grad._array.layout.fresh(dtype if own.is_complex else dtype.to_real())
    return apply_as(formula, dtype, backend_of(grad), layout, grad, *saved)


def _jvp(result: Tensor, tangent_of: TangentOf, typed: Typed, *operands: Operand) -> Tensor | None:
    """With real numbers, each operand's rule multiplies by a derivative, whichever way it is used."""
    if typed.dtype.is_complex:
        return by_transposing(result, tangent_of, _vjp(result, typed, *operands))
    rules = [(tangent_of(source), rule, saved) for source, rule, *saved in _vjp(result, typed, *operands)]
    return total(*(rule(tangent, *saved) for tangent, rule, saved in rules if tangent is not None))


POINTWISE = Primitive("pointwise", shape=lambda typed, *operands: typed.layout, forward=_forward, vjp=_vjp, jvp=_jvp)


# Operands and their types.


def number(op: str, value: object) -> dtypes.Scalar:
    """`value` as a Python bool, int, float or complex."""
    if type(value) in dtypes.OF_SCALAR:
        return cast(dtypes.Scalar, value)
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, numbers.Complex):
        return cast(dtypes.Scalar, complex(value))
    if isinstance(value, Tensor) and value.numel() == 1:
        return value.item()
    raise TypeError(f"{op}(): expected a Tensor or a number, got {type(value).__name__}")


def result_type(*operands: Operand) -> dtypes.dtype:
    """Return the dtype in which arithmetic on these tensors and numbers is done."""
    return _promote(_signature(_plain("result_type", operands)))


def check_integers(*operands: Operand) -> None:
    """Refuse a Python integer that the operands' common dtype cannot hold, where wrapping would mislead."""
    for each in operands:
        if isinstance(each, int):
            dtypes.check_fits(each, result_type(*operands))


def as_element(value: dtypes.Scalar, dtype: dtypes.dtype) -> dtypes.Scalar:
    """`value` converted to `dtype`, so that as an operand it promotes no tensor of that dtype."""
    if value.imag:
        dtypes.check_fits(value, dtype)
    return bool(value) if dtype is dtypes.bool_ else dtypes.wrap_scalar(value if value.imag else value.real, dtype)


def _plain(op: str, operands: Sequence[Any]) -> list[Operand]:
    return [x if type(x) in dtypes.OF_SCALAR or isinstance(x, Tensor) else number(op, x) for x in operands]


def _signature(operands: Sequence[Operand]) -> Signature:
    return tuple([each._array.layout if isinstance(each, Tensor) else type(each) for each in operands])


def _promote(signature: Signature) -> dtypes.dtype:
    layouts = [each for each in signature if isinstance(each, Layout)]
    return dtypes.promote_tiers(
        [each.dtype for each in layouts if each.shape],
        [each.dtype for each in layouts if not each.shape],
        [dtypes.OF_SCALAR[each] for each in signature if not isinstance(each, Layout)],
    )
