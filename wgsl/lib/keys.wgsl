{#
`key_of(value)` turns an element of `x` into an unsigned number of `key_bits` bits, low word first, that rises in
the order wanted. Every NaN has the key above infinity's, and -0.0 has that of 0.0.
#}
{% set dtype = arrays.x.dtype %}
fn key_of(value: {{ arrays.x.type }}) -> vec2<u32> {
{% if dtype.is_floating_point %}
    let size = bitcast<u32>(value) & 0x7fffffffu;
    let signed_ = select(0x80000000u + size, 0x80000000u - size, bitcast<i32>(value) < 0);
    let key = vec2(select(signed_, 0xffffffffu, size > 0x7f800000u) >> {{ 32 - key_bits }}u, 0u);
{% elif arrays.x.type == "i64" %}
    let key = halves(value) ^ vec2(0u, {{ 2 ** 31 if dtype.is_signed else 0 }}u);
{% else %}
    let key = vec2(bitcast<u32>(value) + {{ 2 ** (key_bits - 1) if dtype.is_signed else 0 }}u, 0u);
{% endif %}
{% set flip = 2 ** key_bits - 1 if descending else 0 %}
    return key ^ vec2({{ flip % 2 ** 32 }}u, {{ flip // 2 ** 32 }}u);
}

fn precedes(a: vec2<u32>, b: vec2<u32>) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }
