// n / d for n below 2^31 and d above 0.
fn divide(n: u32, d: u32) -> u32 {
{% if limits.software %}
    // Processors have no SIMD integer division. Estimate in floats, refine once, then fix the last unit.
    let inverse = 1.0 / f32(i32(d));
    var q = i32(f32(i32(n)) * (inverse * 0.999999));
    q += i32(f32(i32(n) - q * i32(d)) * inverse);
    let left = i32(n) - q * i32(d);
    return u32(q + i32(left >= i32(d)) - i32(left < 0));
{% else %}
    return n / d;
{% endif %}
}
