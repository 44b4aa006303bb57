// The float functions that only formulas use, built on float.wgsl. The polynomials are least-squares fits.

{% macro polynomial(x, terms) %}
{% for term in terms[:-1] %}{{ term }} + {{ x }} * ({% endfor %}{{ terms[-1] }}{{ ")" * (terms | length - 1) }}
{%- endmacro %}
const PI = 3.141592653589793;

fn exp2_(x: f32) -> f32 {
    let bounded = clamp(x, -151.0, 128.0);
    let k = round(bounded);
    return exponential(x, i32(k), (bounded - k) * LN2, x >= 128.0);
}

fn log2_(x: f32) -> f32 { return logarithm(x, 1.0, 1.0 / LN2); }

// A power of ten gives a whole number, so that its floor counts digits.
fn log10_(x: f32) -> f32 {
    let result = logarithm(x, 0.3010299956639812, 0.4342944819032518);
    return select(result, round(result), (bitcast<u32>(x) == bitcast<u32>(pow_(10.0, round(result)))));
}

fn tan_(x: f32) -> f32 { return sin_(x) / cos_(x); }

fn atan2_(y: f32, x: f32) -> f32 {
    let small = min(magnitude(y), magnitude(x));
    let large = max(magnitude(y), magnitude(x));
    let ratio = div_(bitcast<f32>(small), bitcast<f32>(large));
    let r = select(ratio, f32(large != 0u), small == large);
    let z = r * r;
    let octant = r + r * z * ({{ polynomial("z", [-0.33333332, 0.19999766, -0.142791109, 0.110379942, -0.0867317051,
        0.0628436024, -0.036270167, 0.01375028, -0.00244703022]) }});
    let quadrant = select(octant, PI / 2 - octant, magnitude(y) > magnitude(x));
    return nan_if(large > INF, with_sign(select(quadrant, PI - quadrant, bitcast<u32>(x) >= SIGN), y));
}

fn asin_(x: f32) -> f32 { return atan2_(x, sqrt_((1.0 - x) * (1.0 + x))); }
fn acos_(x: f32) -> f32 { return atan2_(sqrt_((1.0 - x) * (1.0 + x)), x); }

// exp(a) / 2 for a large `a`. It stays finite a little past where exp(a) overflows.
fn half_exp(a: f32) -> f32 { return exp_(a - 32.0) * 3.948148009134035e13; }

fn sinh_(x: f32) -> f32 {
    let t = expm1_(abs_(x));
    return with_sign(select(0.5 * (t + t / (t + 1.0)), half_exp(abs_(x)), magnitude(x) > 0x42000000u), x);
}

fn cosh_(x: f32) -> f32 {
    let e = exp_(abs_(x));
    return select(0.5 * (e + 1.0 / e), half_exp(abs_(x)), magnitude(x) > 0x42000000u);
}

fn asinh_(x: f32) -> f32 {
    let a = abs_(x);
    let near = log1p_(a + a * a / (1.0 + sqrt(1.0 + a * a)));
    return with_sign(select(near, log_(a) + LN2, magnitude(x) > 0x46000000u), x);
}

fn acosh_(x: f32) -> f32 {
    let t = x - 1.0;
    return nan_if(x < 1.0, select(log1p_(t + sqrt(t * (x + 1.0))), log_(x) + LN2, magnitude(x) > 0x46000000u));
}

fn atanh_(x: f32) -> f32 {
    let a = abs_(x);
    return nan_if(magnitude(x) > 0x3f800000u, with_sign(0.5 * log1p_(2.0 * a / (1.0 - a)), x));
}

// Scaling by a power of two keeps the squares in range, and loses nothing.
fn hypot_(a: f32, b: f32) -> f32 {
    let exponent = clamp(i32(max(magnitude(a), magnitude(b)) >> 23u) - 127, -126, 126);
    let scaled = vec2(settled(a * power_of_two(-exponent)), settled(b * power_of_two(-exponent)));
    let result = nan_if(!ordered_(a, b), sqrt_(dot(scaled, scaled)) * power_of_two(exponent));
    return bitcast<f32>(select(bitcast<u32>(result), INF, (magnitude(a) == INF) | (magnitude(b) == INF)));
}

fn erfc_(x: f32) -> f32 {
    let a = min(abs_(x), 10.1);
    let t = 2.0 / (2.0 + a);
    let u = t - 0.5;
    let high = bitcast<f32>(bitcast<u32>(a) & 0xfffff000u);  // its square is exact
    let rest = {{ polynomial("u", [-0.671794034, 1.3452848, 0.18935844, -0.374969191, -0.157285381, 0.276087572,
        0.102812538, -0.223449861]) }};
    let tail = t * exp_(rest - (a - high) * (a + high)) * exp_(-high * high);
    return nan_if(isnan_(x), select(tail, 1.0 - erf_(x), x < 0.5));
}

fn erfinv_(x: f32) -> f32 {
    let w = -log_((1.0 - x) * (1.0 + x));
    let u = w - 2.5;
    let v = sqrt(w) - 3.0;
    let middle = {{ polynomial("u", [1.50140936, 0.246640289, -0.00417738976, -0.00125274842, 0.000218346915,
        -4.9597435e-06, -3.46335617e-06, 4.6542873e-07, 2.32858445e-08, -8.73983097e-09]) }};
    let tail = {{ polynomial("v", [2.8329768, 1.00167505, 0.00944553882, -0.00763884758, 0.00568440319,
        -0.00358974233, 0.0014926089, -7.13215769e-05, -0.000316078877, 0.000125385946]) }};
    let size = select(bitcast<u32>(select(tail, middle, w < 5.0) * x), INF, magnitude(x) == 0x3f800000u);
    return nan_if(magnitude(x) > 0x3f800000u, with_sign(bitcast<f32>(size), x));
}

// Below 8, whole steps lead to a fit around 2. Above it, Stirling's series. Negative numbers are reflected.
fn lgamma_(x: f32) -> f32 {
    let a = abs_(x);
    let n = round(a);
    let t = a - n;
    var product = 1.0;
{% for k in range(2, 8) %}
    product *= select(1.0, {{ k }}.0 + t, n > {{ k }}.0);
{% endfor %}
    let steps = select(log_(product), -log1p_(t) - select(0.0, log_(a), n == 0.0), n < 2.0);
    let near = steps + t * ({{ polynomial("t", [0.422784335, 0.322467034, -0.0673522813, 0.0205807883,
        -0.00738617764, 0.00289095619, -0.0011858377, 0.000505657428, -0.000253861836, 0.000115003546]) }});
    let far = (a - 0.5) * (log_(a) - 1.0) + 0.4189385332046727 + (1.0 / 12 - (1.0 / 360) / (a * a)) / a;
    let positive = select(far, near, a < 8.0);
    let result = select(positive, log_(PI / abs_(sin_(PI * t))) - log_(a) - positive, x < 0.0);
    let pole = (magnitude(x) == INF) | ((x <= 0.0) & (t == 0.0));
    return nan_if(isnan_(x), bitcast<f32>(select(bitcast<u32>(result), INF, pole)));
}
