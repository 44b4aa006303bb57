"""LDL of symmetric matrices that need not be definite, with Bunch and Kaufman's pivots, in LAPACK's packed form.

It is composed of ops, some dozens for each column, so it suits small matrices.
"""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.ops.checks import refuse
from gradpy.ops.creation import arange
from gradpy.ops.joining import cat
from gradpy.ops.linalg.checks import broadcasting, check_matrices, check_system, raise_on_failure
from gradpy.ops.linalg.results import CheckedLDL, PackedLDL
from gradpy.ops.precision import in_float32
from gradpy.primitives.factoring import by_columns, halved_diagonal, on_diagonal
from gradpy.primitives.lu import unordered
from gradpy.primitives.triangular import substituted

_BALANCE = (1 + math.sqrt(17)) / 8  # at which two single steps let elements grow as much as one double step


def _mirrored(x: Tensor, hermitian: bool) -> Tensor:
    return x.mH if hermitian else x.mT


def _swapped(places: Tensor, one: Tensor, other: Tensor) -> Tensor:
    return other.where(places == one, one.where(places == other, places))


def _chosen_pivot(rest: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The row to swap in, and whether it makes a block of two with the first. Each is a 1 x 1 matrix."""
    sizes = rest.real.abs() + rest.imag.abs() if rest.is_complex() else rest.abs()
    corner, (in_column, row) = sizes[..., :1, :1], sizes[..., :1].masked_fill(places == 0, 0).max(-2, True)
    other = sizes.take_along_dim(row, -1)
    in_row = other.masked_fill(places == row, 0).amax(-2, True)
    moves = (corner < _BALANCE * in_column) & (corner < _BALANCE * in_column * (in_column / in_row))
    return row * moves, moves & (other.gather(-2, row) < _BALANCE * in_row)


def _solved_pair(a: Tensor, b: Tensor, c: Tensor, d: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The inverse of [[a, b], [c, d]] times (x, y), where `b` and `c` are the largest elements."""
    a, d, x, y = a / b, d / c, x / b, y / c
    return (d * x - y) / (a * d - 1), (a * y - x) / (a * d - 1)


@overridable
@in_float32
def ldl_factor_ex(input: Tensor, *, hermitian: bool = False, check_errors: bool = False) -> CheckedLDL:
    """Like `ldl_factor`, but does not wait for the GPU. `info` has the first step, from 1, whose pivot is zero."""
    check_matrices("linalg.ldl_factor", input, square=True)
    half = halved_diagonal(input.tril())
    rest, batch = half + _mirrored(half, hermitian), input.shape[:-2]
    pivot = info = input.new_zeros(*batch, 1, 1, dtype=dtypes.int64)
    columns, pivots, second = [rest[..., :0]], [pivot[..., :0]], info != 0  # `second` column of a block, already done
    for step in range(size := input.shape[-1]):
        places = arange(size - step, device=input.device).unsqueeze(-1)
        row, double = (each * ~second for each in _chosen_pivot(rest.detach(), places))
        pivot = pivot.where(second, (step + row + 1) * (1 - 2 * double))
        order = _swapped(places, double.long(), row)
        rest = rest.take_along_dim(order, -2).take_along_dim(order.mT, -1)

        x, y, last = rest[..., :1], rest[..., :2][..., -1:], min(1, size - step - 1)
        a, c, d = x[..., :1, :], x[..., last : last + 1, :], y[..., last : last + 1, :]
        info = info.masked_fill((info == 0) & (a == 0) & ~double & ~second, step + 1)
        c = c.where(double, 1)  # the unused branch must stay finite, for the gradient
        of_x, of_y = _solved_pair(a * double, c, _mirrored(c, hermitian), d, x, y)
        below = (places > double) & ~second
        of_x, of_y = of_x.where(double, x / a.masked_fill(a == 0, 1)).where(below, 0), of_y.where(below & double, 0)
        columns.append(cat([x.new_zeros(*batch, step, 1), of_x.where(below, x)], -2))
        pivots.append(pivot)
        rest = rest - of_x * _mirrored(x, hermitian) - of_y * _mirrored(y, hermitian)
        rest = rest.tril() + _mirrored(rest.tril(-1), hermitian)
        rest, second = of_y.where(below, y).where(double & (places.mT == 1), rest)[..., 1:, 1:], double
    info = info.reshape(batch).int()
    if check_errors:
        raise_on_failure("linalg.ldl_factor", info, "D[{0},{0}] is zero, so ldl_solve would divide by zero.")
    return CheckedLDL(by_columns(cat(columns, -1)), cat(pivots, -1).squeeze(-2).int(), info)


@overridable
def ldl_factor(input: Tensor, *, hermitian: bool = False) -> PackedLDL:
    """Return the packed factors of a symmetric matrix, of which the lower triangle is read, for `ldl_solve`."""
    return PackedLDL(*ldl_factor_ex(input, hermitian=hermitian, check_errors=True)[:2])


@overridable
@in_float32
def ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False) -> Tensor:
    """Like `solve`, from the results of `ldl_factor`."""
    LD, B = check_system("linalg.ldl_solve", LD, B)
    if pivots.dtype._inexact or pivots.shape != LD.shape[:-1]:
        raise RuntimeError(f"linalg.ldl_solve: expected integer pivots of shape {list(LD.shape[:-1])}")
    size, pivots = LD.shape[-1], pivots.to(LD.device, dtypes.int64).unsqueeze(-1)
    refuse((pivots == 0) | (pivots.abs() > size), "linalg.ldl_solve: a pivot is not the number of a row")
    first = (pivots < 0) & ((pivots < 0).cumsum(-2) % 2 == 1)  # row of a block of two
    second, places = first.roll(1, -2), arange(size, device=LD.device).unsqueeze(-1)

    # A column is packed without the swaps that came after it.
    ones, others = places + first, (pivots.abs() - 1).where(~second, places)
    orders = [places.expand(pivots.shape)]
    for step in reversed(range(size)):
        orders.append(_swapped(orders[-1], ones[..., step : step + 1, :], others[..., step : step + 1, :]))
    coupling = on_diagonal(LD, size, size).roll(1, -2) & second
    lower = LD.masked_fill(coupling, 0).gather(-2, cat(orders[::-1], -1)[..., 1:])
    order, diagonal = orders[-1], LD.diagonal(0, -2, -1).unsqueeze(-1)
    c = LD.where(coupling, 0).sum(-2).unsqueeze(-1).where(first, 1)
    block = diagonal.where(first, 0), c.conj() if hermitian else c, c, diagonal.roll(-1, -2)

    def solve(b: Tensor) -> Tensor:
        y = substituted(lower, b.gather(-2, order.expand(b.shape)), upper=False, unit=True)
        top, bottom = _solved_pair(*block, y, y.roll(-1, -2))
        y = top.where(first, bottom.roll(1, -2).where(second, y / diagonal.where(pivots > 0, 1)))
        return unordered(substituted(_mirrored(lower, hermitian), y, upper=True, unit=True), order.squeeze(-1))

    return broadcasting(LD, B, solve)
