"""Turns the search for NaN on and off."""

from __future__ import annotations

from gradpy.engine import anomaly

__all__ = ["detect_anomaly", "is_anomaly_check_nan_enabled", "is_anomaly_enabled", "set_detect_anomaly"]

_Setting = tuple[bool, bool]


def is_anomaly_enabled() -> bool:
    """Return whether anomaly detection is on."""
    return anomaly.mode.enabled


def is_anomaly_check_nan_enabled() -> bool:
    """Return whether anomaly detection, when it is on, looks for NaN."""
    return anomaly.mode.check_nan


def _swap(enabled: bool, check_nan: bool) -> _Setting:
    for name, value in ("mode", enabled), ("check_nan", check_nan):
        if not isinstance(value, bool):
            raise TypeError(f"anomaly detection: {name} must be a bool, not {type(value).__name__}")
    before = anomaly.mode.enabled, anomaly.mode.check_nan
    anomaly.mode.enabled, anomaly.mode.check_nan = enabled, check_nan
    return before


class detect_anomaly:
    """Inside a `with` block, `backward` raises at a NaN, naming the op that made it and its forward line.

    Other errors in `backward` get the forward line as a note; with `check_nan=False` that is all that happens.
    Checking waits for every op's result, so it is slow.
    """

    def __init__(self, check_nan: bool = True) -> None:
        self._check_nan = check_nan
        self._outer: list[_Setting] = []

    def __enter__(self) -> None:
        self._outer.append(_swap(True, self._check_nan))

    def __exit__(self, *exception: object) -> None:
        _swap(*self._outer.pop())


class set_detect_anomaly:
    """Turn `detect_anomaly` on or off: from now on, or in a `with` block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._setting = mode, check_nan
        self._outer = _swap(*self._setting)

    def __enter__(self) -> None:
        _swap(*self._setting)

    def __exit__(self, *exception: object) -> None:
        _swap(*self._outer)
