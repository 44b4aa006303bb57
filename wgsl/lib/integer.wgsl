// The integer versions of the functions in float.wgsl, for the element type T.
// Some drivers get signed `%`, and 64-bit `abs`, `min` and `max`, wrong, so none is used.

fn isnan_(x: T) -> bool { return false; }
fn ordered_(a: T, b: T) -> bool { return true; }
fn nonzero_(x: T) -> bool { return x != T(0); }
fn abs_(x: T) -> T { return x * sign_(x); }
fn sign_(x: T) -> T { return T(x > T(0)) - T(x < T(0)); }
fn max_(a: T, b: T) -> T { return select(a, b, a < b); }
fn min_(a: T, b: T) -> T { return select(b, a, a < b); }
fn fmod_(a: T, b: T) -> T { return a - a / b * b; }
fn remainder_(a: T, b: T) -> T { return a - floor_divide_(a, b) * b; }

fn floor_divide_(a: T, b: T) -> T {
    return a / b - T(nonzero_(fmod_(a, b)) & ((a < T(0)) != (b < T(0))));
}

fn pow_(a: T, b: T) -> T {
    var square = a;
    var product = T(1);
    for (var n = abs_(b); n > T(0); n >>= 1u) {
        product *= select(T(1), square, (n & T(1)) != T(0));
        square *= square;
    }
    return select(product, T(0), (b < T(0)) & (abs_(a) != T(1)));
}
