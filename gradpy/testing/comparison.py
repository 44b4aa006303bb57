"""Asserts that two results agree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gradpy._tensor import Tensor

# PyTorch's rtol and atol. Other types must be equal.
_TOLERANCES = {"float16": (1e-3, 1e-5), "bfloat16": (1.6e-2, 1e-5), "float32": (1.3e-6, 1e-5), "float64": (1e-7, 1e-7)}
_TOLERANCES |= {"complex64": _TOLERANCES["float32"], "complex128": _TOLERANCES["float64"]}
_KINDS = (Tensor, np.ndarray, (int, float, complex, np.generic), type(None))


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise `AssertionError` unless `abs(actual - expected) <= atol + rtol * abs(expected)` everywhere.

    It compares tensors, NumPy arrays, numbers, and lists and dicts of them. The default tolerances suit
    the dtype. `msg` replaces the message, or is a function that rewrites it.
    """
    if (rtol is None) != (atol is None):
        raise ValueError("Both 'rtol' and 'atol' must be either specified or omitted")
    tolerances = None if rtol is None or atol is None else (rtol, atol)
    checks = {"shape": True, "device": check_device, "dtype": check_dtype, "stride": check_stride}

    def problems(a: Any, b: Any, path: str) -> Iterator[tuple[str, str]]:
        if isinstance(a, Mapping) and isinstance(b, Mapping):
            if a.keys() != b.keys():
                yield f"The keys of the mappings do not match: {list(a)} != {list(b)}.", path
            for key in a:
                yield from problems(a[key], b[key], f"{path}[{key!r}]")
        elif _is_sequence(a) and _is_sequence(b):
            if len(a) != len(b):
                yield f"The lengths of the sequences do not match: {len(a)} != {len(b)}.", path
            for i in range(len(a)):
                yield from problems(a[i], b[i], f"{path}[{i}]")
        elif not any(isinstance(a, kind) and isinstance(b, kind) for kind in _KINDS):
            raise TypeError(f"assert_close cannot compare {type(a).__name__} with {type(b).__name__}")
        elif a is not None:
            for (name, ours), theirs in zip(_attributes(a).items(), _attributes(b).values()):
                if checks[name] and ours != theirs:
                    yield f"The values for attribute {name!r} do not match: {ours} != {theirs}.", path
            if not any(isinstance(each, Tensor) and each.is_meta for each in (a, b)):
                yield from ((each, path) for each in _differences(_values(a), _values(b), tolerances, equal_nan))

    for problem, path in problems(actual, expected, ""):  # only the first is reached
        message = f"{problem}\nThe failure occurred for item {path}" if path else problem
        raise AssertionError(msg(message) if callable(msg) else msg or message)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes))


def _attributes(value: Any) -> dict[str, Any]:
    if isinstance(value, Tensor):
        return {"shape": list(value.shape), "device": value.device, "dtype": value.dtype, "stride": value.stride()}
    array = np.asarray(value)
    return {"shape": list(array.shape), "dtype": array.dtype, "stride": array.strides}


def _values(value: Any) -> np.ndarray:
    return value.numpy(force=True) if isinstance(value, Tensor) else np.asarray(value)


def _differences(
    a: np.ndarray, b: np.ndarray, tolerances: tuple[float, float] | None, equal_nan: bool
) -> Iterator[str]:
    rtol, atol = tolerances or max(_TOLERANCES.get(each.dtype.name, (0.0, 0.0)) for each in (a, b))
    with np.errstate(invalid="ignore"):  # a signalling NaN
        wide_a, wide_b = (x.astype(complex if x.dtype.kind == "c" else float) for x in (a, b))
    exact = not (rtol or atol) and {a.dtype.kind, b.dtype.kind} <= set("biu")  # float64 rounds large integers
    wrong = np.asarray(a != b if exact else ~np.isclose(wide_a, wide_b, rtol, atol, equal_nan))
    if wrong.any():
        with np.errstate(invalid="ignore"):
            worst = np.unravel_index(np.where(wrong, np.abs(wide_a - wide_b), -1).argmax(), wrong.shape)
        yield (
            f"Values are not close: {wrong.sum()} of {wrong.size} elements differ (rtol={rtol}, atol={atol}).\n"
            f"The greatest difference is at {list(map(int, worst))}: got {a[worst]!s}, expected {b[worst]!s}."
        )
