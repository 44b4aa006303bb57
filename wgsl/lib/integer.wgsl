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

// WGSL takes a shift's count modulo the width. In three parts, a count out of range shifts every bit out.
fn shift_parts(count: T) -> vec3u {
    return (select(u32(count), 64u, (count < T(0)) | (count > T(64))) + vec3(0u, 1u, 2u)) / 3u;
}

fn shift_left_(a: T, b: T) -> T { let n = shift_parts(b); return ((a << n.x) << n.y) << n.z; }
fn shift_right_(a: T, b: T) -> T { let n = shift_parts(b); return ((a >> n.x) >> n.y) >> n.z; }

fn pow_(a: T, b: T) -> T {
    var square = a;
    var product = T(1);
    for (var n = abs_(b); n > T(0); n >>= 1u) {
        product *= select(T(1), square, (n & T(1)) != T(0));
        square *= square;
    }
    return select(product, T(0), (b < T(0)) & (abs_(a) != T(1)));
}
