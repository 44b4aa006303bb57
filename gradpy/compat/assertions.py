"""PyTorch's checks and symbolic arithmetic, which libraries use so that a tracer can follow. Here sizes are numbers."""

from __future__ import annotations

import operator
from collections.abc import Callable

from gradpy._tensor import Tensor

__all__ = [
    "_assert", "_assert_async", "_check", "_check_tensor_all", "_check_tensor_all_with", "_check_with", "sym_float",
    "sym_int", "sym_max", "sym_min", "sym_not", "sym_sum",
]  # fmt: skip

Message = Callable[[], object] | None

sym_float, sym_int, sym_max, sym_min, sym_not, sym_sum = float, int, max, min, operator.not_, sum


def _check_with(error_type: type[Exception], cond: object, message: Message) -> None:
    if not cond:
        raise error_type(str(message()) if message else "Expected cond to be True, but got False")


def _check(cond: object, message: Message = None) -> None:
    _check_with(RuntimeError, cond, message)


def _check_tensor_all_with(error_type: type[Exception], cond: Tensor, message: Message = None) -> None:
    _check_with(error_type, cond.is_meta or cond.all(), message)


def _check_tensor_all(cond: Tensor, message: Message = None) -> None:
    _check_tensor_all_with(RuntimeError, cond, message)


def _assert(condition: object, message: str) -> None:
    _check_with(AssertionError, condition, lambda: message)


def _assert_async(tensor: Tensor, assert_msg: str = "Expected a nonzero Tensor, but got zero") -> None:
    _check_tensor_all(tensor, lambda: assert_msg)
