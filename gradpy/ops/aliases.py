"""Second names for pointwise ops, most of them NumPy's."""

from gradpy.ops import arithmetic, logic, pointwise, special

__all__ = [
    "absolute", "arccos", "arccos_", "arccosh", "arccosh_", "arcsin", "arcsin_", "arcsinh", "arcsinh_", "arctan",
    "arctan2", "arctan_", "arctanh", "arctanh_", "clip", "clip_", "divide", "fix", "fix_", "greater", "greater_equal",
    "less", "less_equal", "multiply", "negative", "negative_", "not_equal", "sgn", "subtract", "true_divide",
]  # fmt: skip

absolute, absolute_ = pointwise.abs, pointwise.abs_
negative, negative_ = pointwise.neg, pointwise.neg_
fix, fix_ = pointwise.trunc, pointwise.trunc_
sgn, sgn_ = pointwise.sign, pointwise.sign_

clip, clip_ = arithmetic.clamp, arithmetic.clamp_
multiply, multiply_ = arithmetic.mul, arithmetic.mul_
divide, divide_ = arithmetic.div, arithmetic.div_
true_divide, true_divide_ = arithmetic.div, arithmetic.div_
subtract, subtract_ = arithmetic.sub, arithmetic.sub_

greater, greater_ = logic.gt, logic.gt_
greater_equal, greater_equal_ = logic.ge, logic.ge_
less, less_ = logic.lt, logic.lt_
less_equal, less_equal_ = logic.le, logic.le_
not_equal, not_equal_ = logic.ne, logic.ne_

arcsin, arcsin_ = special.asin, special.asin_
arccos, arccos_ = special.acos, special.acos_
arctan, arctan_ = special.atan, special.atan_
arctan2, arctan2_ = special.atan2, special.atan2_
arcsinh, arcsinh_ = special.asinh, special.asinh_
arccosh, arccosh_ = special.acosh, special.acosh_
arctanh, arctanh_ = special.atanh, special.atanh_


class Methods:
    absolute, absolute_ = absolute, absolute_
    negative, negative_ = negative, negative_
    fix, fix_ = fix, fix_
    sgn, sgn_ = sgn, sgn_
    clip, clip_ = clip, clip_
    multiply, multiply_ = multiply, multiply_
    divide, divide_ = divide, divide_
    true_divide, true_divide_ = true_divide, true_divide_
    subtract, subtract_ = subtract, subtract_
    greater, greater_ = greater, greater_
    greater_equal, greater_equal_ = greater_equal, greater_equal_
    less, less_ = less, less_
    less_equal, less_equal_ = less_equal, less_equal_
    not_equal, not_equal_ = not_equal, not_equal_
    arcsin, arcsin_ = arcsin, arcsin_
    arccos, arccos_ = arccos, arccos_
    arctan, arctan_ = arctan, arctan_
    arctan2, arctan2_ = arctan2, arctan2_
    arcsinh, arcsinh_ = arcsinh, arcsinh_
    arccosh, arccosh_ = arccosh, arccosh_
    arctanh, arctanh_ = arctanh, arctanh_
