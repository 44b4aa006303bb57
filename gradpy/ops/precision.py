"""Makes a composed op round once: it runs in float32 between a narrow float's arguments and its results."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from gradpy._tensor import Tensor
from gradpy.core import dtypes, pytree
from gradpy.primitives.pointwise import result_type

F = TypeVar("F", bound=Callable[..., Any])


def in_float32(function: F) -> F:
    """For an op whose intermediate values would overflow 16 bits, or lose too much in them."""

    @functools.wraps(function)
    def widening(*args: Any, **kwargs: Any) -> Any:
        given = (*args, *kwargs.values())
        for each in given:
            if isinstance(each, Tensor) and each._array.layout.dtype._narrow_float:
                break
        else:
            return function(*args, **kwargs)
        floats = [each for each in given if isinstance(each, Tensor) and each.dtype.is_floating_point]
        dtype = result_type(*floats)
        result = function(*map(widened, args), **{name: widened(each) for name, each in kwargs.items()})
        if kwargs.get("dtype") is not None or dtype._stored_only:
            return result
        return pytree.map(lambda x: x.to(dtype) if x.dtype is dtypes.float32 else x, result, Tensor)

    return cast(F, widening)


def widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.dtype._narrow_float else value
