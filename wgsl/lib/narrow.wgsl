{#
The conversions of a narrow float type: `{name}_value` of its bits, and `{name}_bits` of a value, which rounds to the
nearest and on a tie to even. They work on integers, because WGSL leaves the rounding of `pack2x16float` open, lets it
flush subnormals, and has nothing for the other types. A `quick` load uses it all the same: on a
processor, where it is exact, and for a product's operands, where an old GPU's flushing would cost less than 1e-4 each.
#}
{% macro conversions(name, format, quick) %}
{% set sign = 2 ** (format.exponent + format.fraction) %}
{% set top = 31 - format.exponent - format.fraction %}{# how far the sign moves #}
{% set lost, rebias = 23 - format.fraction, 127 - format.bias %}
fn {{ name }}_value(bits: u32) -> f32 {
{% if format.fraction == 0 %}
    return bitcast<f32>(select(max(bits << 23u, 0x400000u), 0x7fc00000u, bits == 255u));
{% elif rebias == 0 %}
    return bitcast<f32>(bits << {{ lost }}u);
{% elif name == "float16" and quick %}
    return unpack2x16float(bits).x;  // one instruction
{% else %}
    let size = bits & {{ sign - 1 }}u;
    let subnormal = bitcast<u32>(f32(size) * {{ 2.0 ** (1 - format.bias - format.fraction) }});
    let finite = select((size << {{ lost }}u) + {{ rebias * 2 ** 23 }}u, subnormal, size < {{ 2 ** format.fraction }}u);
    {% if format.infinite %}
    let value = select(finite, (size << {{ lost }}u) | 0x7f800000u, size >= {{ format.overflow }}u);
    {% else %}
    let value = select(finite, 0x7fc00000u, {{ "bits" if format.nan == sign else "size" }} == {{ format.nan }}u);
    {% endif %}
    return bitcast<f32>(value | ((bits & {{ sign }}u) << {{ top }}u));
{% endif %}
}

fn {{ name }}_bits(value: f32) -> u32 {
    let size = bitcast<u32>(value) & 0x7fffffffu;
{% if format.fraction == 0 %}
    return min((size + 0x400000u - u32(size == 0x400000u)) >> 23u, 255u);
{% else %}
    {% if rebias == 0 %}
    let rounded = (size + {{ 2 ** (lost - 1) - 1 }}u + ((size >> {{ lost }}u) & 1u)) >> {{ lost }}u;
    {% else %}
    // Below the normal range, what is left of the exponent is the leading one, and more bits are lost.
    let exponent = min(size >> 23u, {{ rebias + 1 }}u);
    let digits = size - ((exponent - 1u) << 23u);
    let shift = min({{ lost + rebias + 1 }}u - exponent, 31u);
    let rounded = min((digits + (1u << (shift - 1u)) - 1u + ((digits >> shift) & 1u)) >> shift, {{ format.overflow }}u);
    {% endif %}
    let sign = (bitcast<u32>(value) >> {{ top }}u) & {{ sign }}u;
    let whole = rounded | {{ "select(sign, 0u, rounded == 0u)" if format.nan == sign else "sign" }};{# there, -0 is NaN #}

    return select(whole, {{ format.nan }}u, size > 0x7f800000u);
{% endif %}
}
{% endmacro %}
