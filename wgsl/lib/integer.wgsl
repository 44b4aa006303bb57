// The integer versions of the functions in float.wgsl, built on those of elements.wgsl.
// Some drivers get signed `%`, and 64-bit `abs`, `min` and `max`, wrong, so none is used.

fn isnan_(x: T) -> bool { return false; }
fn ordered_(a: T, b: T) -> bool { return true; }
fn nonzero_(x: T) -> bool { return !equal_(x, T(0)); }
fn negative(x: T) -> bool { return less_(x, T(0)); }
fn abs_(x: T) -> T { return mul_(x, sign_(x)); }
fn sign_(x: T) -> T { return sub_(truth(less_(T(0), x)), truth(negative(x))); }
fn max_(a: T, b: T) -> T { return select(a, b, less_(a, b)); }
fn min_(a: T, b: T) -> T { return select(b, a, less_(a, b)); }
fn fmod_(a: T, b: T) -> T { return sub_(a, mul_(div_(a, b), b)); }
fn remainder_(a: T, b: T) -> T { return sub_(a, mul_(floor_divide_(a, b), b)); }

fn floor_divide_(a: T, b: T) -> T {
    let quotient = div_(a, b);
    return sub_(quotient, truth(!equal_(mul_(quotient, b), a) & (negative(a) != negative(b))));
}

// WGSL takes a shift's count modulo the width. In three parts, a count out of range shifts every bit out.
fn shift_parts(count: T) -> vec3u {
    let known = u32({{ "low_word" if type == "i64" }}(count));
    return (select(known, 64u, negative(count) | less_(number(64), count)) + vec3(0u, 1u, 2u)) / 3u;
}

{% for way in ("left", "right") %}
fn shift_{{ way }}_(a: T, b: T) -> T {
    let n = shift_parts(b);
    return shifted_{{ way }}(shifted_{{ way }}(shifted_{{ way }}(a, n.x), n.y), n.z);
}

{% endfor %}
fn pow_(a: T, b: T) -> T {
    var square = a;
    var product = number(1);
    for (var n = abs_(b); less_(T(0), n); n = shifted_right(n, 1u)) {
        product = mul_(product, select(number(1), square, nonzero_(n & number(1))));
        square = mul_(square, square);
    }
    return select(product, T(0), negative(b) & !equal_(abs_(a), number(1)));
}
