// Float functions that agree with PyTorch on every driver. Shader compilers assume that NaN never occurs,
// so these test its bits, and built-ins such as exp and sin promise too little precision to use.

const SIGN = 0x80000000u;
const INF = 0x7f800000u;
const NAN = 0x7fc00000u;
const LN2 = 0.6931471805599453;

fn magnitude(x: f32) -> u32 { return bitcast<u32>(x) & ~SIGN; }
fn with_sign(x: f32, like: f32) -> f32 { return bitcast<f32>(magnitude(x) | (bitcast<u32>(like) & SIGN)); }
fn nan_if(condition: bool, x: f32) -> f32 { return bitcast<f32>(select(bitcast<u32>(x), NAN, condition)); }
fn power_of_two(n: i32) -> f32 { return bitcast<f32>(u32(n + 127) << 23u); }

fn isnan_(x: f32) -> bool { return magnitude(x) > INF; }
fn ordered_(a: f32, b: f32) -> bool { return max(magnitude(a), magnitude(b)) <= INF; }
fn nonzero_(x: f32) -> bool { return magnitude(x) != 0u; }
fn abs_(x: f32) -> f32 { return bitcast<f32>(magnitude(x)); }
fn sign_(x: f32) -> f32 { return select(0.0, with_sign(1.0, x), nonzero_(x) & !isnan_(x)); }
fn max_(a: f32, b: f32) -> f32 { return nan_if(!ordered_(a, b), max(a, b)); }
fn min_(a: f32, b: f32) -> f32 { return nan_if(!ordered_(a, b), min(a, b)); }

// The same value. No launch has 2^31 jobs, but the compiler cannot know that, so it moves no arithmetic across this.
fn settled(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ (p.jobs >> 31u)); }

{% if limits.software %}
fn div_(a: f32, b: f32) -> f32 { return a / b; }
fn sqrt_(x: f32) -> f32 { return nan_if(isnan_(x) | (x < 0.0), sqrt(x)); }
{% else %}
// A GPU's quotients and roots are estimates, off by a few units in the last place. These two are correctly rounded.
// They work out what the estimate leaves over in integers, as `fma` need not be fused and fast math would cancel it.
fn digits_of(x: f32) -> i32 { return i32((bitcast<u32>(x) & 0x7fffffu) | 0x800000u); }
fn exponent_of(x: f32) -> i32 { return i32(magnitude(x) >> 23u); }
fn is_normal(exponent: i32) -> bool { return u32(exponent - 1) < 254u; }

fn div_(a: f32, b: f32) -> f32 {
    let divisor = digits_of(b);
    let doubled = digits_of(a) < divisor;
    let dividend = digits_of(a) << u32(doubled);
    let inverse = 1.0 / f32(divisor);
    var q = i32(f32(dividend) * 8388608.0 * inverse);
    q += i32(floor(f32((dividend << 23u) - q * divisor) * inverse));
    q += i32(2 * ((dividend << 23u) - q * divisor) > divisor);
    let exponent = exponent_of(a) - exponent_of(b) + 127 - i32(doubled);
    let size = select(min(u32(((exponent - 1) << 23u) + q), INF), INF, exponent > 254);
    let exact = size | ((bitcast<u32>(a) ^ bitcast<u32>(b)) & SIGN);
    let known = is_normal(exponent_of(a)) & is_normal(exponent_of(b)) & (exponent > 0);
    // The reciprocal of the largest numbers underflows, so an infinity is not multiplied by it.
    let rough = a / select(b, with_sign(1.0, b), (magnitude(a) == INF) & is_normal(exponent_of(b)));
    return bitcast<f32>(select(bitcast<u32>(rough), exact, known));
}

fn sqrt_(x: f32) -> f32 {
    let square = digits_of(x) << u32(~exponent_of(x) & 1);
    let estimate = sqrt(f32(square) * 8388608.0);
    var q = i32(estimate);
    q += i32(floor(f32((square << 23u) - q * q) * 0.5 / estimate));
    q += i32((square << 23u) - q * q > q);
    let exact = bitcast<f32>((((exponent_of(x) + 125) >> 1u) << 23u) + q);
    return nan_if(isnan_(x) | (x < 0.0), select(sqrt(x), exact, is_normal(exponent_of(x))));
}
{% endif %}

// exp(r) - 1 for |r| up to ln(2) / 2.
fn expm1_near_zero(r: f32) -> f32 {
    return r + r * r * (0.5 + r * (1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040))))));
}

// 2^k * exp(r), where `k` and `r` were split from `x`.
fn exponential(x: f32, k: i32, r: f32, overflows: bool) -> f32 {
    // The exponent is added as an integer: fast math would join two factors into one that overflows early.
    let tiny = k < -125;
    let scaled = bitcast<f32>(bitcast<i32>(1.0 + expm1_near_zero(r)) + (select(k, k + 64, tiny) << 23u));
    let finite = scaled * select(1.0, power_of_two(-64), tiny);
    return nan_if(isnan_(x), bitcast<f32>(select(bitcast<u32>(finite), INF, overflows)));
}

fn exp_(x: f32) -> f32 {
    let bounded = clamp(x, -104.0, 89.0);
    let k = round(bounded * (1.0 / LN2));
    let r = settled(bounded - k * 0.693359375) + k * 2.12194440e-4;  // ln 2 in two parts: the first product is exact
    return exponential(x, i32(k), r, x > 88.72283);
}

fn expm1_(x: f32) -> f32 {
    return select(exp_(x) - 1.0, expm1_near_zero(x), magnitude(x) < 0x3eb00000u);
}

// log(1 + f) for f from -0.3 to 0.42.
fn log1p_near_zero(f: f32) -> f32 {
    let s = f / (2.0 + f);
    let z = s * s;
    return f - s * (f - z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9)))));
}

// In the base whose logarithms of 2 and of e are given.
fn logarithm(x: f32, of_two: f32, of_e: f32) -> f32 {
    let size = magnitude(x);
    let denormal = size < 0x00800000u;
    let bits = select(size, bitcast<u32>(f32(i32(size))), denormal);
    let exponent = (i32(bits) - 0x3f3504f3) >> 23u;  // leaves a mantissa from sqrt(1/2) to sqrt(2)
    let mantissa = bitcast<f32>(i32(bits) - (exponent << 23u));
    let finite = f32(exponent - select(0, 149, denormal)) * of_two + log1p_near_zero(mantissa - 1.0) * of_e;
    let result = select(select(bitcast<u32>(finite), size, size >= INF), INF | SIGN, size == 0u);
    return nan_if(bitcast<u32>(x) > SIGN, bitcast<f32>(result));
}

fn log_(x: f32) -> f32 { return logarithm(x, LN2, 1.0); }

fn log1p_(x: f32) -> f32 {
    return select(log_(1.0 + x), log1p_near_zero(x), magnitude(x) < 0x3e980000u);
}

fn tanh_(x: f32) -> f32 {
    let t = expm1_(2.0 * min(abs_(x), 10.0));
    return nan_if(isnan_(x), with_sign(select(min(t / (t + 2.0), 1.0), 1.0, t > 3e7), x));
}

// Least-squares fits of erf(x) / x below 1, and of log(erfc(x)) from 1 to 4.
fn erf_(x: f32) -> f32 {
    let a = min(abs_(x), 4.0);
    let z = a * a;
    let near = a * (1.12837917 + z * (-0.376126269 + z * (0.112835975 + z * (-0.0268543295
        + z * (0.00518931281 + z * (-0.0008018859 + z * 7.88250041e-5))))));
    let t = a - 1.0;
    let far = 1.0 - exp_(-1.84960552 + t * (-2.63896686 + t * (-0.843117793 + t * (-0.041503069
        + t * (0.00989527571 + t * (-0.00182965067 + t * 0.000186555301))))));
    return nan_if(isnan_(x), with_sign(select(far, near, a < 1.0), x));
}

fn pow_(a: f32, b: f32) -> f32 {
    let whole = (floor(b) == b) & !isnan_(b);
    let odd = whole & (floor(b * 0.5) != b * 0.5);
    // Small whole powers are multiplied out, so that 3 ** 2 is exactly 9.
    let n = u32(min(abs_(b), 32.0));
    var square = abs_(a);
    var product = 1.0;
{% for bit in range(5) %}
    product = select(product, product * square, (n & {{ 2 ** bit }}u) != 0u);
    square *= square;
{% endfor %}
    let exact = whole & (n < 32u) & (magnitude(product) - 0x00800000u < INF - 0x00800000u);
    let size = select(exp_(b * log_(abs_(a))), select(product, div_(1.0, product), b < 0.0), exact);
    let result = nan_if((a < 0.0) & !whole & (magnitude(a) != INF), select(size, with_sign(size, a), odd));
    let one = !nonzero_(b) | (bitcast<u32>(a) == 0x3f800000u) | ((magnitude(a) == 0x3f800000u) & (magnitude(b) == INF));
    return select(result, 1.0, one);
}

// The word of 1 / (2 pi) that starts `skip` bits after 2^31: the first 32 are zeros.
fn inverse_tau_bits(skip: u32) -> u32 {
    let words = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);
    var high = 0u;
    var low = 0u;
{% for i in range(7) %}
    high = select(high, words[{{ i }}], skip / 32u == {{ i }}u);
    low = select(low, words[{{ i + 1 }}], skip / 32u == {{ i }}u);
{% endfor %}
    return (high << (skip % 32u)) | ((low >> 1u) >> (31u - skip % 32u));
}

// sin(|x| + quarters * pi / 2). The whole turns are taken out in integers, which is exact at any size.
fn sine(x: f32, quarters: u32) -> f32 {
    let small = magnitude(x) < 0x3f490fdbu;
    let mantissa = (magnitude(x) & 0x7fffffu) | 0x800000u;
    let skip = max(magnitude(x) >> 23u, 118u) - 118u;
    let fine = inverse_tau_bits(skip + 32u);
    let middle = (mantissa >> 16u) * (fine & 0xffffu) + (((mantissa & 0xffffu) * (fine & 0xffffu)) >> 16u);
    let cross = (mantissa & 0xffffu) * (fine >> 16u);
    let carry = (mantissa >> 16u) * (fine >> 16u) + (cross >> 16u) + ((middle + (cross & 0xffffu)) >> 16u);
    let turns = mantissa * inverse_tau_bits(skip) + carry;  // in units of 2^-32, and `mantissa * fine` of 2^-64
    let nearest = select((turns + 0x20000000u) >> 30u, 0u, small);
    let left = f32(i32(turns - (nearest << 30u))) + f32(i32((mantissa * fine) >> 8u)) * (1.0 / 16777216);
    let r = select(left * (6.283185307179586 / 4294967296.0), abs_(x), small);
    let z = r * r;
    let odd = r + r * z * (-1.0 / 6 + z * (1.0 / 120 + z * (-1.0 / 5040 + z * (1.0 / 362880))));
    let even = 1.0 + z * (-0.5 + z * (1.0 / 24 + z * (-1.0 / 720 + z * (1.0 / 40320))));
    let quadrant = nearest + quarters;
    let value = select(odd, even, (quadrant & 1u) != 0u);
    return nan_if(magnitude(x) >= INF, select(value, -value, (quadrant & 2u) != 0u));
}

fn sin_(x: f32) -> f32 { return sine(x, (bitcast<u32>(x) >> 31u) * 2u); }
fn cos_(x: f32) -> f32 { return sine(x, 1u); }

// Long division of the mantissas. `a - trunc(a / b) * b` loses every digit when the quotient is large.
fn fmod_(a: f32, b: f32) -> f32 {
    let divisor = (magnitude(b) & 0x7fffffu) | 0x800000u;
    var left = ((magnitude(a) & 0x7fffffu) | 0x800000u) % divisor;
    for (var gap = i32(magnitude(a) >> 23u) - i32(magnitude(b) >> 23u); gap > 0; gap -= 8) {
        left = (left << u32(min(gap, 8))) % divisor;
    }
    let scaled = f32(i32(left)) * power_of_two(-23) * bitcast<f32>(magnitude(b) & INF);
    let result = select(with_sign(scaled, a), a, magnitude(a) < magnitude(b));
    return nan_if((magnitude(a) >= INF) | isnan_(b) | !nonzero_(b), result);
}

fn remainder_(a: f32, b: f32) -> f32 {
    let left = fmod_(a, b);
    return select(left, left + b, nonzero_(left) & ((left < 0.0) != (b < 0.0)));
}

fn floor_divide_(a: f32, b: f32) -> f32 {
    let left = fmod_(a, b);
    let quotient = round(div_(a - left, b)) - f32(nonzero_(left) & ((left < 0.0) != (b < 0.0)));
    return select(a / b, quotient, nonzero_(b));
}
