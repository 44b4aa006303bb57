"""Choosing how far to go along a direction of descent."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from gradpy._tensor import Tensor

_DECREASE, _FLATNESS = 1e-4, 0.9  # the usual constants of the two Wolfe conditions


class Point(NamedTuple):
    """The loss at some distance along the line."""

    length: float
    loss: float
    slope: float
    grad: Tensor


def strong_wolfe(probe: Callable[[float], Point], start: Point, length: float, shortest: float, tries: int) -> Point:
    """Find a point that is enough lower and flatter than `start`, or else the best after `tries` more probes."""

    def too_high(point: Point) -> bool:
        return not point.loss <= start.loss + _DECREASE * point.length * start.slope  # NaN is too high

    def flat(point: Point) -> bool:
        return abs(point.slope) <= -_FLATNESS * start.slope

    # Go further until a minimum lies between two points.
    near, far = start, probe(length)
    while not too_high(far) and (near is start or far.loss < near.loss):
        if flat(far) or tries <= 0:
            return far
        if far.slope >= 0:
            break
        least = far.length + (far.length - near.length) / 100
        near, far, tries = far, probe(_lowest(near, far, least, 10 * far.length)), tries - 1

    best, other = (far, near) if far.loss < near.loss else (near, far)
    crept = False
    for _ in range(tries):
        left, right = sorted((best.length, other.length))
        if right - left < shortest:
            break
        length = _lowest(best, other, left, right)
        # A guess near an end hardly narrows the interval, so that is allowed only once in a row.
        inside = min(max(length, left + (right - left) / 10), right - (right - left) / 10)
        crept = inside != length and not crept and left < length < right
        point = probe(length if crept else inside)
        if too_high(point) or point.loss >= best.loss:
            best, other = (point, best) if point.loss < best.loss else (best, point)
        elif flat(point):
            return point
        else:
            best, other = point, best if point.slope * (other.length - best.length) >= 0 else other
    return best


def _lowest(a: Point, b: Point, left: float, right: float) -> float:
    """Where the cubic with both points' losses and slopes has its minimum, within bounds. Failing that, the middle."""
    a, b = sorted((a, b), key=lambda point: point.length)
    width = b.length - a.length
    try:
        bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
        root = math.sqrt(bend * bend - a.slope * b.slope)
        place = b.length - width * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        place = math.nan
    return (left + right) / 2 if math.isnan(place) else min(max(place, left), right)
