"""Finds a formula for a number that changes with the sizes, from its value in each trace."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

Column = tuple[Any, ...]  # one number, in each trace


class Size(NamedTuple):
    """A dimension of a tensor, known by its column."""

    column: Column


class Term(NamedTuple):
    """One of ONNX's operators, on sizes, numbers and other terms."""

    op: str
    args: tuple[Any, ...]
    rounds: bool = False


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Mul": np.multiply,
    "Div": lambda a, b: np.trunc(a / b),
    "Min": np.minimum,
    "Max": np.maximum,
    "Pow": np.power,
    "Log": np.log,
    "Round": np.round,
}
_MOST_FACTORS = 12  # the sizes that products are made of
_DIVISORS = (*range(2, 33), 48, 64, 100, 128, 256, 512, 1024)


def solved(column: Column, sizes: Sequence[Column]) -> Any:
    """The simplest formula that gives the column, of the earliest `sizes` that will do, or None."""
    wanted, atoms = np.array(column, float), [Size(each) for each in sizes]
    whole = isinstance(column[0], int)
    with np.errstate(all="ignore"):
        for formula in (_for_integers if whole else _for_floats)(wanted, atoms):
            found = _values(formula)
            if np.array_equal(found, wanted) if whole else np.allclose(found, wanted, rtol=5e-7, atol=0):
                return formula
    return None


def rounds(formula: Any) -> bool:
    """Whether it goes in steps, which a few sizes could fit by chance."""
    return isinstance(formula, Term) and (formula.rounds or any(map(rounds, formula.args)))


def has_floats(formula: Any) -> bool:
    return any(map(has_floats, formula.args)) if isinstance(formula, Term) else isinstance(formula, float)


def _values(formula: Any) -> Any:
    if isinstance(formula, Term):
        return _FUNCTIONS[formula.op](*map(_values, formula.args))
    return np.array(formula.column, float) if isinstance(formula, Size) else formula


def _sum(*terms: Any) -> Any:
    return functools.reduce(lambda a, b: Term("Add", (a, b)), [each for each in terms if each != 0] or [0])


def _product(*factors: Any) -> Any:
    return functools.reduce(lambda a, b: Term("Mul", (a, b)), [each for each in factors if each != 1] or [1])


def _products(atoms: Sequence[Size], *degrees: int) -> Iterator[Any]:
    for degree in degrees:
        factors = atoms if degree == 1 else atoms[:_MOST_FACTORS]
        yield from itertools.starmap(_product, itertools.combinations_with_replacement(factors, degree))


def _line(wanted: np.ndarray, formula: Any) -> Iterator[Any]:
    """The line through the two points that are farthest apart, with rational coefficients."""
    known = _values(formula)
    low, high = known.argmin(), known.argmax()
    if known[low] < known[high]:
        slope = Fraction(int(wanted[high] - wanted[low]), int(known[high] - known[low]))
        top = _sum(
            _product(formula, slope.numerator), int(wanted[low]) * slope.denominator - slope.numerator * int(known[low])
        )
        if slope.denominator == 1:
            yield top
        elif not (_values(top) % slope.denominator).any():
            yield Term("Div", (top, slope.denominator))


def _for_integers(wanted: np.ndarray, atoms: Sequence[Size]) -> Iterator[Any]:
    yield from _products(atoms, 1, 2)
    for each in _products(atoms, 1, 2, 3, 4):
        yield from _line(wanted, each)
    terms = [(each, _values(each)) for each in _products(atoms[:8], 1, 2)]
    for (a, first), (b, second) in itertools.combinations(terms, 2):
        fit = np.linalg.lstsq(np.stack([first, second, np.ones_like(first)], 1), wanted, rcond=None)[0]
        p, q, rest = (round(each) for each in fit)
        yield _sum(_product(a, p), _product(b, q), rest)
    for pair in itertools.combinations(atoms[:_MOST_FACTORS], 2):
        for op in "Min", "Max":
            yield from _line(wanted, Term(op, pair, rounds=True))
    for each in atoms:
        yield from _clipped(wanted, each)
    for each in atoms[:_MOST_FACTORS]:
        yield from _steps(wanted, each)
    for each in _for_floats(wanted, atoms):
        yield Term("Round", (each,), rounds=True)


def _clipped(wanted: np.ndarray, atom: Size) -> Iterator[Any]:
    for op, limit in (("Min", wanted.max()), ("Max", wanted.min())):
        free = wanted != limit
        for sign in 1, -1:
            shift = (wanted - sign * _values(atom))[free][0]
            yield Term(op, (_sum(_product(atom, sign), int(shift)), int(limit)), rounds=True)


def _steps(wanted: np.ndarray, atom: Size) -> Iterator[Any]:
    """Quotients, rounded either way, and the remainders and paddings that come of them."""
    for divisor in _DIVISORS:
        for shift in 0, divisor - 1:
            quotient = Term("Div", (_sum(atom, shift), divisor), rounds=True)
            yield from _line(wanted, quotient)
            for sign in 1, -1:
                for line in _line(wanted - sign * _values(atom), quotient):
                    yield _sum(line, _product(atom, sign))
        known = _values(atom)
        factor = round(wanted[known.argmax()] / known.max() * divisor)
        for shift in 0, divisor - 1:
            yield Term("Div", (_sum(_product(atom, factor), shift), divisor), rounds=True)


def _for_floats(wanted: np.ndarray, atoms: Sequence[Size]) -> Iterator[Any]:
    if not np.isfinite(wanted).all():
        return
    largest = np.abs(wanted).argmax()
    bases = [*_products(atoms, 1, 2, 3)]
    bases += [shifted for x in bases for shifted in (_sum(x, -1), _sum(x, 1), Term("Max", (_sum(x, -1), 1)))]
    bases += [_product(a, Term("Pow", (b, -1.0))) for a, b in itertools.permutations(atoms[:_MOST_FACTORS], 2)]
    for base in bases:
        for shape in base, *[Term("Pow", (base, power)) for power in (-1.0, 0.5, -0.5)], Term("Log", (base,)):
            if math.isfinite(factor := float(wanted[largest] / _values(shape)[largest])):
                yield _product(shape, factor)
    for each in _products(atoms, 1, 2):
        if np.ptp(known := _values(each)):
            slope, level = np.polyfit(known, wanted, 1, w=1 / known.clip(1))
            yield _sum(_product(each, float(slope)), float(level))
