// Functions of complex numbers, in terms of the real ones of float.wgsl and special.wgsl.
// On a branch cut, the sign of a zero picks the side.

fn negated(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ SIGN); }
fn conjugate(z: T) -> T { return T(z.x, negated(z.y)); }
fn turned(angle: f32) -> T { return T(cos_(angle), sin_(angle)); }
fn complex_nonzero(z: T) -> bool { return nonzero_(z.x) | nonzero_(z.y); }

// `a * b`, but zero if `b` is: a number on the real axis stays there when its size overflows.
fn times(a: f32, b: f32) -> f32 { return select(with_sign(1.0, a), a, nonzero_(b)) * b; }

// Smith's method, in which nothing is squared that could overflow.
fn complex_div(a: T, b: T) -> T {
    let steep = magnitude(b.y) > magnitude(b.x);
    let top = select(a, T(a.y, -a.x), steep);
    let bottom = select(b, T(b.y, -b.x), steep);
    let slope = select(0.0, div_(bottom.y, bottom.x), nonzero_(bottom.y));
    let size = bottom.x + bottom.y * slope;
    return T(div_(top.x + times(top.y, slope), size), div_(top.y - times(top.x, slope), size));
}

fn complex_sign(z: T) -> T {
    let size = hypot_(z.x, z.y);
    return select(T(0), T(div_(z.x, size), div_(z.y, size)), complex_nonzero(z));
}

fn complex_sqrt(z: T) -> T {
    let large = sqrt_(0.5 * abs_(z.x) + hypot_(0.5 * z.x, 0.5 * z.y));
    let small = select(0.0, div_(0.5 * abs_(z.y), large), nonzero_(z.y));
    let root = select(T(large, with_sign(small, z.y)), T(small, with_sign(large, z.y)), z.x < 0.0);
    return select(root, T(abs_(z.y), z.y), magnitude(z.y) == INF);
}

fn spiral(size: f32, angle: f32) -> T { return T(size * cos_(angle), times(size, sin_(angle))); }
fn complex_exp(z: T) -> T { return spiral(exp_(z.x), z.y); }
fn complex_exp2(z: T) -> T { return spiral(exp2_(z.x), z.y * LN2); }

fn complex_expm1(z: T) -> T {
    let half = sin_(0.5 * z.y);
    return T(expm1_(z.x) * cos_(z.y) - 2.0 * half * half, times(exp_(z.x), sin_(z.y)));
}

fn complex_log(z: T) -> T {
    let a = max(abs_(z.x), abs_(z.y));
    let b = min(abs_(z.x), abs_(z.y));
    let near_one = ordered_(z.x, z.y) & (a > 0.7) & (a < 1.5);
    let size = select(log_(hypot_(z.x, z.y)), 0.5 * log1p_(settled(a - 1.0) * (a + 1.0) + b * b), near_one);
    return T(size, atan2_(z.y, z.x));
}

fn complex_log2(z: T) -> T { return complex_log(z) * (1.0 / LN2); }
fn complex_log10(z: T) -> T { return complex_log(z) * 0.4342944819032518; }

fn complex_log1p(z: T) -> T {
    let rough = complex_log(T(1.0 + z.x, z.y));
    let small = max(magnitude(z.x), magnitude(z.y)) < 0x3f000000u;
    return T(select(rough.x, 0.5 * log1p_(z.x * (2.0 + z.x) + z.y * z.y), small), rough.y);
}

fn complex_pow(a: T, b: T) -> T {
    let power = select(complex_exp(mul_(b, complex_log(a))), T(0), !complex_nonzero(a) & (b.x > 0.0) & !isnan_(b.x));
    return select(number(1), power, complex_nonzero(b));
}

fn complex_sinh(z: T) -> T { return T(sinh_(z.x) * cos_(z.y), times(cosh_(z.x), sin_(z.y))); }
fn complex_cosh(z: T) -> T { return T(cosh_(z.x) * cos_(z.y), times(sinh_(z.x), sin_(z.y))); }

fn complex_tanh(z: T) -> T {
    let turn = turned(z.y);
    let rise = sinh_(clamp(z.x, -10.0, 10.0));
    let near = T(rise * sqrt_(1.0 + rise * rise), turn.x * turn.y) / (rise * rise + turn.x * turn.x);
    let far = T(nan_if(isnan_(z.x), with_sign(1.0, z.x)), 4.0 * turn.x * turn.y * exp_(-2.0 * abs_(z.x)));
    return select(near, far, magnitude(z.x) > 0x41200000u);
}

// Kahan's forms of the inverses, in which nothing cancels.
fn complex_asin(z: T) -> T {
    let a = complex_sqrt(T(1.0 - z.x, negated(z.y)));
    let b = complex_sqrt(T(1.0 + z.x, z.y));
    return T(atan2_(z.x, abs_(a.x * b.x - a.y * b.y)), with_sign(asinh_(a.x * b.y - a.y * b.x), z.y));
}

fn complex_acos(z: T) -> T {
    let a = complex_sqrt(T(1.0 - z.x, negated(z.y)));
    let b = complex_sqrt(T(1.0 + z.x, z.y));
    return T(2.0 * atan2_(a.x, b.x), with_sign(asinh_(a.y * b.x - a.x * b.y), negated(z.y)));
}

fn complex_acosh(z: T) -> T {
    let arc = complex_acos(z);
    return T(abs_(arc.y), with_sign(arc.x, z.y));
}

fn complex_atanh(z: T) -> T {
    let a = abs_(z.x);
    let gap = settled(1.0 - a);
    let size = 0.25 * log1p_(4.0 * a / (gap * gap + z.y * z.y));
    return T(with_sign(size, z.x), 0.5 * atan2_(2.0 * z.y, gap * (1.0 + a) - z.y * z.y));
}

// Swapping the parts turns a hyperbolic function into a circular one.
fn complex_sin(z: T) -> T { return complex_sinh(z.yx).yx; }
fn complex_cos(z: T) -> T { return conjugate(complex_cosh(z.yx)); }
fn complex_tan(z: T) -> T { return complex_tanh(z.yx).yx; }
fn complex_asinh(z: T) -> T { return complex_asin(z.yx).yx; }
fn complex_atan(z: T) -> T { return complex_atanh(z.yx).yx; }
