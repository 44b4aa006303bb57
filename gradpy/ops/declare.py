"""Makes every public form of an op from one declaration: function, method, aliases, operators and in-place form."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypedDict, TypeVar, Unpack, overload

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable, overrides
from gradpy._tensor.tensor import tracked
from gradpy.backends.cpu import CPU
from gradpy.core import dtypes, formats
from gradpy.formula.formula import Formula, Kind
from gradpy.primitives import memory
from gradpy.primitives.inplace import become
from gradpy.primitives.pointwise import Operand, apply, apply_, apply_contiguous

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")

Function = Callable[..., Any]
Call = tuple[Any, ...]  # a formula and its operands


class Forms(enum.Flag):
    NONE = 0
    FUNCTION = enum.auto()  # `gradpy.name(x)`
    METHOD = enum.auto()  # `x.name()`
    BOTH = FUNCTION | METHOD


NONE, FUNCTION, METHOD, BOTH = Forms.NONE, Forms.FUNCTION, Forms.METHOD, Forms.BOTH

FUNCTIONS: dict[str, Function] = {}
METHODS: dict[str, Function] = {}


class Naming(TypedDict, total=False):
    name: str  # if Python's or another op's is in the way of the function's own
    aliases: tuple[str, ...]
    operator: str  # "add" gives `__add__`, `__radd__` and, if there is an in-place form, `__iadd__`


@overload
def op(forms: F, /) -> F: ...
@overload
def op(
    forms: Forms = BOTH, /, *, inplace: Callable[[Function], Function] | None = None, **naming: Unpack[Naming]
) -> Callable[[F], F]: ...
def op(forms: Any = BOTH, /, *, inplace: Callable[[Function], Function] | None = None, **naming: Unpack[Naming]) -> Any:
    """Declare an op. `inplace` makes the method `name_` from it: see `by_copying_back` and `by_becoming`."""
    if not isinstance(forms, Forms):
        return op()(forms)
    return lambda function: _declare(function, forms, inplace and inplace(function), METHOD, naming)


def by_copying_back(function: Function) -> Function:
    """An in-place form that computes the result, and then overwrites its first argument."""

    def inplace(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        # The gradient may need the values that are about to go.
        result = function(input.clone() if tracked(input, *args, *kwargs.values()) else input, *args, **kwargs)
        if result.shape != input.shape or not dtypes.can_cast(result.dtype, input.dtype):
            raise RuntimeError(
                f"{function.__name__}_: a result of {result.dtype} {list(result.shape)} does not fit "
                f"{input.dtype} {list(input.shape)}"
            )
        return input.copy_(result)

    return inplace


def by_becoming(function: Function) -> Function:
    """The in-place form of a view: the tensor takes on the view's layout."""
    return lambda input, *args, **kwargs: become(f"{function.__name__}_", input, lambda x: function(x, *args, **kwargs))


def writing(inplace: Forms = METHOD, contiguous: bool = False) -> Callable[[F], F]:
    """Declare an op by a body that writes into its first argument. That is `name_`, and `name` runs it on a copy,
    which keeps the layout unless it is to be `contiguous`."""
    order = formats.contiguous_format if contiguous else None

    def decorate(body: Any) -> Any:
        on_copy = functools.wraps(body)(
            lambda input, *args, **kwargs: body(input.clone(memory_format=order), *args, **kwargs)
        )
        return _declare(on_copy, BOTH, body, inplace, {})

    return decorate


def pointwise(
    forms: Forms = BOTH, /, *, inplace: Forms = METHOD, contiguous: bool = False, **naming: Unpack[Naming]
) -> Callable[[Callable[P, Call]], Callable[P, Tensor]]:
    """Declare an op by a body that returns a formula and its operands. In place, the first of those is written.

    The result is laid out as the operands are, unless it is to be `contiguous`.
    """
    run = apply_contiguous if contiguous else apply

    def decorate(body: Any) -> Any:
        function = functools.wraps(body)(lambda *args, **kwargs: run(*body(*args, **kwargs)))
        return _declare(function, forms, lambda *args, **kwargs: apply_(*body(*args, **kwargs)), inplace, naming)

    return decorate


def unary(
    name: str, body: Function, kind: Kind, doc: str, /, inplace: Forms = BOTH, **naming: Unpack[Naming]
) -> Callable[[Tensor], Tensor]:
    """Declare an op that is one formula of one tensor."""
    formula = Formula(name, body, 1, kind)

    def function(input: Tensor) -> Tensor:
        return apply(formula, input)

    return _declare(_named(function, name, doc), BOTH, lambda input: apply_(formula, input), inplace, naming)


def binary(
    name: str, body: Function, kind: Kind, doc: str, /, inplace: Forms = METHOD, **naming: Unpack[Naming]
) -> Callable[[Tensor, Operand], Tensor]:
    """Declare an op that is one formula of a tensor and another tensor or a number."""
    formula = Formula(name, body, 2, kind)

    def function(input: Tensor, other: Operand) -> Tensor:
        return apply(formula, input, other)

    return _declare(
        _named(function, name, doc), BOTH, lambda input, other: apply_(formula, input, other), inplace, naming
    )


def _named(function: Any, name: str, doc: str | None) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _declare(function: Function, forms: Forms, inplace: Function | None, inplace_forms: Forms, naming: Naming) -> Any:
    name = naming.get("name", function.__name__)
    names, symbol = (name, *naming.get("aliases", ())), naming.get("operator")
    public = _publish(_named(function, name, function.__doc__), names, forms)
    if symbol:
        _publish_operators(symbol, public)
    if inplace and inplace_forms:
        if inplace is not getattr(function, "__wrapped__", None):
            vars(inplace)["__wrapped__"] = function  # for its signature
        written = _publish(
            _named(inplace, f"{name}_", f"In-place `{name}`."), [f"{each}_" for each in names], inplace_forms
        )
        if symbol and symbol not in (*_OF_ONE, *_COMPARISONS):
            _set_method(f"__i{symbol}__", _operator(f"__i{symbol}__", written))
    return public


def _publish(function: Function, names: Sequence[str], forms: Forms) -> Function:
    public = overridable(function)
    # Where `pickle` finds it.
    public.__module__, public.__qualname__ = (
        ("gradpy", names[0]) if FUNCTION in forms else ("gradpy", f"Tensor.{names[0]}")
    )
    for name in names:
        if FUNCTION in forms:
            assert name not in FUNCTIONS, f"{name} is declared twice"
            FUNCTIONS[name] = public
        if METHOD in forms:
            _set_method(name, public)
    return public


def _set_method(name: str, method: Function) -> None:
    assert name not in METHODS, f"Tensor.{name} is declared twice"
    METHODS[name] = method
    setattr(Tensor, name, method)


_OF_ONE, _COMPARISONS = ("abs", "neg"), ("eq", "ne", "lt", "le", "gt", "ge")
_OPERANDS = (Tensor, float, int, complex, np.number, np.bool_)


def _publish_operators(symbol: str, public: Function) -> None:
    _set_method(f"__{symbol}__", public if symbol in _OF_ONE else _operator(f"__{symbol}__", public))
    if symbol not in (*_OF_ONE, *_COMPARISONS):
        _set_method(f"__r{symbol}__", _operator(f"__r{symbol}__", public, reflected=True))


def _operator(name: str, public: Function, reflected: bool = False) -> Function:
    """It declines what is no tensor, array or number, so that the other side may try."""

    def operator(input: Tensor, other: Any) -> Tensor:
        if not isinstance(other, _OPERANDS):
            if isinstance(other, np.ndarray):
                other = memory.upload(CPU, other)
            elif not overrides(type(other)):
                return NotImplemented
        return public(other, input) if reflected else public(input, other)

    _named(operator, name, public.__doc__)
    operator.__module__, operator.__qualname__ = "gradpy", f"Tensor.{name}"
    return operator
