"""Complex numbers: making them, and taking them apart."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import complex as c
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.creation import ones_like
from gradpy.ops.declare import FUNCTION, METHOD, by_copying_back, op
from gradpy.primitives import placement
from gradpy.primitives.pairs import as_pairs, from_pairs
from gradpy.primitives.pointwise import apply, apply_complex, apply_contiguous, conjugated

_CARTESIAN, _POLAR = Formula("complex", c.cartesian, 2), Formula("polar", c.polar, 2)


def _from_two(formula: Formula, a: Tensor, b: Tensor) -> Tensor:
    if not (a.dtype.is_floating_point and b.dtype.is_floating_point):
        raise RuntimeError(f"{formula.name}: expected floating point tensors, got {a.dtype} and {b.dtype}")
    return apply_complex(formula, *placement.together(formula.name, a, b))


@op(FUNCTION)
def complex(real: Tensor, imag: Tensor) -> Tensor:
    """Return the complex numbers with these real and imaginary parts."""
    return _from_two(_CARTESIAN, real, imag)


@op(FUNCTION)
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """Return the complex numbers with these absolute values and angles."""
    return _from_two(_POLAR, abs, angle)


@op(FUNCTION)
def view_as_real(input: Tensor) -> Tensor:
    """View complex numbers as a new last dimension, which holds the real part and then the imaginary one."""
    if not input.dtype.is_complex:
        raise RuntimeError(f"view_as_real is only supported for complex tensors, got {input.dtype}")
    return as_pairs(input)


@op(FUNCTION)
def view_as_complex(input: Tensor) -> Tensor:
    """View a last dimension of size 2 as complex numbers."""
    if input.dtype not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(f"view_as_complex is only supported for float32 and float64 tensors, got {input.dtype}")
    layout = input._array.layout
    if layout.as_complex() is None:
        raise RuntimeError(
            "view_as_complex: the last dimension must have size 2 and stride 1, and the other strides and the offset "
            f"must be even; got shape {list(layout.shape)}, strides {list(layout.strides)} and offset {layout.offset}"
        )
    return from_pairs(input)


@op(FUNCTION)
def real(input: Tensor) -> Tensor:
    """Return a view of the real parts."""
    return input.real


@op(FUNCTION)
def imag(input: Tensor) -> Tensor:
    """Return a view of the imaginary parts."""
    return input.imag


@op
def conj(input: Tensor) -> Tensor:
    """Return the complex conjugates, as a copy. A real tensor is returned as it is."""
    return conjugated(input)


@op(inplace=by_copying_back)
def conj_physical(input: Tensor) -> Tensor:
    """The same as `conj`."""
    return conjugated(input)


@op(aliases=("resolve_neg",))
def resolve_conj(input: Tensor) -> Tensor:
    """Return this tensor. In PyTorch, `conj` gives a view that only marks its work, and this does the work."""
    return input


@op(aliases=("is_neg",))
def is_conj(input: Tensor) -> bool:
    """Return False: no tensor has a conjugation or a negation that is still to be done."""
    return False


@op
def adjoint(input: Tensor) -> Tensor:
    """Return the conjugate transpose of each matrix."""
    return input.mH


_ANGLE = Formula("angle", c.angle, 1)
_REAL_ANGLE = Formula("angle", lambda a: s.where(s.isnan(a), math.nan, s.where(a < 0, math.pi, 0)), 1, "to_float")


@op
def angle(input: Tensor) -> Tensor:
    """Return the angle of each element from the positive real axis, from -pi to pi."""
    return apply_contiguous(_ANGLE, input) if input.dtype.is_complex else apply(_REAL_ANGLE, input)


_ON_AXIS = Formula("isreal", lambda a: s.eq(c.imag(a), 0), 1, "to_bool")


@op
def isreal(input: Tensor) -> Tensor:
    """Return which elements have no imaginary part."""
    return apply(_ON_AXIS, input) if input.dtype.is_complex else ones_like(input, dtype=dtypes.bool_)


@op(METHOD)
def chalf(input: Tensor) -> Tensor:
    """Raise, as there is no complex32."""
    raise NotImplementedError("gradpy has no complex32. Use cfloat() for complex64.")


Tensor._as_pairs = staticmethod(view_as_real)
