"""Elementwise functions of how numbers are made: signs, exponents, neighbours and divisors."""

from __future__ import annotations

import math
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula, formula
from gradpy.ops.binary import pow
from gradpy.ops.checks import require_float
from gradpy.ops.declare import BOTH, Call, by_copying_back, op, pointwise
from gradpy.ops.gradients import with_gradient_of
from gradpy.primitives.pointwise import Operand, apply, result_type


class MantissaAndExponent(NamedTuple):
    mantissa: Tensor
    exponent: Tensor


@op
def positive(input: Tensor) -> Tensor:
    """Return `input` itself."""
    if input.dtype is dtypes.bool_:
        raise RuntimeError("positive: a bool tensor has no sign")
    return input


_SIGNBIT = Formula("signbit", lambda a: s.copysign(1, a) < 0, 1, "to_bool")


@op
def signbit(input: Tensor) -> Tensor:
    """Return which elements are negative, counting -0.0."""
    return apply(_SIGNBIT, input) if input.is_floating_point() else input < 0


_HEAVISIDE = Formula("heaviside", lambda a, at_zero: s.where(s.eq(a, 0), at_zero, a > 0), 2)


@pointwise()
def heaviside(input: Tensor, values: Tensor) -> Call:
    """Return 0 where `input` is negative, 1 where it is positive, and `values` where it is zero."""
    if not dtypes.alike(input.dtype, values.dtype):
        raise RuntimeError(f"heaviside: expected one dtype, got {input.dtype} and {values.dtype}")
    return _HEAVISIDE, input, values


@op(inplace=by_copying_back)
def float_power(input: Operand, exponent: Operand) -> Tensor:
    """Return `input ** exponent` in float64, and so on cpu."""
    if not isinstance(input, Tensor) and not isinstance(exponent, Tensor):
        raise TypeError("float_power(): expected a Tensor as input or exponent")
    wide = [
        x.to(dtypes.promote_types(x.dtype, dtypes.float64)) if isinstance(x, Tensor) else x for x in (input, exponent)
    ]
    return pow(*wide)


@with_grad(lambda g, out, a, n: (_shifted(g, n), g * out * math.log(2)))
def _shifted(a: Expr, n: Expr) -> Expr:
    """`a * 2**n` in two steps, as the power alone may be out of range."""
    half = s.trunc(s.maximum(s.minimum(n, 2048), -2048) / 2)
    return s.settled(a * s.exp2(half)) * s.exp2(n - half)


_LDEXP = Formula("ldexp", _shifted, 2, "to_float")


@pointwise(inplace=BOTH)
def ldexp(input: Tensor, other: Tensor) -> Call:
    """Return `input * 2**other`."""
    return _LDEXP, input, other


@formula("floating")
def _frexp(a: Expr) -> Expr:
    guess = s.floor(s.log2(s.abs(a)))  # rounding may make it one too high
    return s.where(s.isfinite(guess), guess + (s.abs(_shifted(a, -guess)) >= 1), 0)


@op
def frexp(input: Tensor) -> MantissaAndExponent:
    """Return the mantissa, from 0.5 up to 1 in size, and the int32 exponent that `ldexp` joins into each element."""
    require_float("frexp", input)
    exponent = apply(_frexp, input.detach())
    return MantissaAndExponent(apply(_LDEXP, input, -exponent), exponent.int())


@formula("integral")
def _nextafter(a: Expr, b: Expr, sign: Expr, infinity: Expr) -> Expr:
    """Of the floats' bits, which as integers count up from zero on either side. Floats would flush subnormals."""
    size, other = (s.bitwise_and(each, s.bitwise_not(sign)) for each in (a, b))
    outward = (size < other) & s.eq(a < 0, b < 0)
    step = s.where(size, s.where(outward, a + 1, a - 1), s.bitwise_and(b, sign) + 1)
    arrived = s.eq(a, b) | s.logical_not(size | other)
    return s.where(size > infinity, a, s.where(arrived | (other > infinity), b, step))


_BITS = {2: dtypes.int16, 4: dtypes.int32, 8: dtypes.int64}


@op(inplace=by_copying_back)
def nextafter(input: Tensor, other: Tensor) -> Tensor:
    """Return the float that comes next after `input` on the way to `other`."""
    dtype = result_type(input, other)
    if not dtype.is_floating_point or dtype.itemsize not in _BITS:
        raise NotImplementedError(f"nextafter is not implemented for {dtype}")
    sign = 2 ** (8 * dtype.itemsize - 1)
    infinity = sign - round(1 / dtypes.finfo(dtype).eps)
    bits = (each.detach().to(dtype).view(_BITS[dtype.itemsize]) for each in (input, other))
    result = apply(_nextafter, *bits, -sign, infinity).view(dtype).detach()
    return with_gradient_of(result, input.where(input != other, 0).to(dtype)) if tracked(input, other) else result


@formula("integral")
def _gcd(a: Expr, b: Expr) -> Expr:
    """A step of Euclid's algorithm, with the smaller of the two remainders. Once done, it swaps zero and the result."""
    left = s.abs(s.fmod(a, s.where(b, b, 1)))
    return s.where(b, s.minimum(left, s.abs(s.abs(b) - left)), a)


_LCM = Formula("lcm", lambda a, b, gcd: s.abs(s.trunc_divide(a, s.where(gcd, gcd, 1)) * b), 3, "integral")


@op(inplace=by_copying_back)
def gcd(input: Tensor, other: Tensor) -> Tensor:
    """Return the greatest common divisor of two integers."""
    dtype = result_type(input, other)
    if dtype is dtypes.bool_:
        raise NotImplementedError("gcd is not implemented for bool")
    a, b = input.to(dtype), other.to(dtype)
    for _ in range(math.ceil(8 * dtype.itemsize / math.log2(1 + math.sqrt(2))) + 2):  # the worst case
        a, b = b, apply(_gcd, a, b)
    return (b + a).abs()


@op(inplace=by_copying_back)
def lcm(input: Tensor, other: Tensor) -> Tensor:
    """Return the least common multiple of two integers."""
    return apply(_LCM, input, other, gcd(input, other))
