{#
Declares an array `x` and the functions through which kernels reach it. Addresses count elements.

    x_load(address) -> array<type, width>      x_store(address, values)
    x_get(address) -> type                     x_set(address, value)          if the width is 1

They hide three things: how a dtype is stored, wide loads, and arrays that span several bindings (pages).
#}
{% macro declare(array, binding, limits) %}
{% set name, type, width = array.name, array.type, array.width %}
{% set narrow = array.dtype in ("bool", "uint8") %}
{% set split = array.dtype == "int64" and type == "i32" %}
{% set paired = array.dtype != "int64" and not narrow and limits.widest == 8 and width in (2, 8) %}
{% set bytewise = narrow and width == 1 and array.writable %}
{# A unit is what one access moves: its WGSL type, its size, and how many elements it holds. #}
{% if narrow %}
    {% set count = [width, 4] | max %}
    {% set unit, bytes = "atomic<u32>" if bytewise else "u32" if count == 4 else "vec2<u32>", count %}
{% elif split %}
    {% set unit, bytes, count = "vec2<i32>", 8, 1 %}
{% elif paired %}
    {% set unit, bytes, count = "u64" if width == 2 else "vec4<u64>", 4 * width, width %}
{% else %}
    {% set count = [width, 4] | min %}
    {% set unit = type if count == 1 else "vec%d<%s>" % (count, type) %}
    {% set bytes = count * (8 if type == "i64" else 4) %}
{% endif %}
{% set units = [width // count, 1] | max %}
{% for page in range(array.pages) %}
@group(0) @binding({{ binding + page }})
var<storage, {{ "read_write" if array.writable else "read" }}> {{ name }}_page{{ page }}: array<{{ unit }}>;
{% endfor %}

fn {{ name }}_load(address: u32) -> array<{{ type }}, {{ width }}> {
    let at = {{ "p.%s_offset + " % name if array.has_offset }}address;
{% for u in range(units) %}
    var unit{{ u }}: {{ "u32" if bytewise else unit }};
    {% call(place) on_page(array, "at / %du + %du" % (count, u), limits.binding_bytes // bytes) %}
        unit{{ u }} = {{ "atomicLoad(&%s)" % place if bytewise else place }};
    {% endcall %}
{% endfor %}
    return array(
{% for e in range(width) %}
    {% set from, i = "unit%d" % (e // count), e % count %}
    {% if narrow %}
        i32(({{ from }}{{ "[%d]" % (i // 4) if count == 8 }} >> {{ "(at % 4u * 8u)" if width == 1 else "%du" % (i % 4 * 8) }}) & 255u),
    {% elif paired %}
        bitcast<{{ type }}>(u32({{ from }}{{ "[%d]" % (i // 2) if count == 8 }} >> {{ i % 2 * 32 }}u)),
    {% else %}
        {{ from }}{{ "[%d]" % i if split or count > 1 }},
    {% endif %}
{% endfor %}
    );
}
{% if width == 1 %}
fn {{ name }}_get(address: u32) -> {{ type }} { return {{ name }}_load(address)[0]; }
{% endif %}

{% if array.writable %}
fn {{ name }}_store(address: u32, v: array<{{ type }}, {{ width }}>) {
    let at = {{ "p.%s_offset + " % name if array.has_offset }}address;
{% for u in range(units) %}
    {% call(place) on_page(array, "at / %du + %du" % (count, u), limits.binding_bytes // bytes) %}
    {% if bytewise %}
        // WGSL has no byte stores, and other invocations may be writing the rest of this word.
        atomicAnd(&{{ place }}, ~(255u << (at % 4u * 8u)));
        atomicOr(&{{ place }}, (u32(v[0]) & 255u) << (at % 4u * 8u));
    {% elif narrow %}
        {{ place }} = {{ unit }}(
        {% for e in range(0, count, 4) %}
            {% for b in range(4) %}{{ " | " if b }}((u32(v[{{ e + b }}]) & 255u) << {{ 8 * b }}u){% endfor %},
        {% endfor %}
        );
    {% elif split %}
        {{ place }} = vec2(v[{{ u }}], v[{{ u }}] >> 31u);
    {% elif paired %}
        {{ place }} = {{ unit }}(
        {% for e in range(0, count, 2) %}
            u64(bitcast<u32>(v[{{ e }}])) | (u64(bitcast<u32>(v[{{ e + 1 }}])) << 32u),
        {% endfor %}
        );
    {% else %}
        {{ place }} = {{ unit }}({% for i in range(count) %}v[{{ u * count + i }}], {% endfor %});
    {% endif %}
    {% endcall %}
{% endfor %}
}
{% if width == 1 %}
fn {{ name }}_set(address: u32, value: {{ type }}) { {{ name }}_store(address, array(value)); }
{% endif %}
{% endif %}
{% endmacro %}


{# The same, for an input that has been copied into the rows of a texture. #}
{% macro declare_texture(array, binding, row_words) %}
{% set name, type, width, texel = array.name, array.type, array.width, array.texel %}
{% set size = {"bool": 1, "uint8": 1, "int64": 8}.get(array.dtype, 4) %}
@group(0) @binding({{ binding }}) var {{ name }}_texture: texture_storage_2d<{{ array.kind }}, read>;

fn {{ name }}_load(address: u32) -> array<{{ type }}, {{ width }}> {
    let at = p.{{ name }}_offset + address;
    let first = at / {{ 4 * texel // size }}u;
    let place = vec2(first % {{ row_words // texel }}u, first / {{ row_words // texel }}u);
{% for t in range([width * size // (4 * texel), 1] | max) %}
    let texel{{ t }} = textureLoad({{ name }}_texture, place + vec2({{ t }}u, 0u));
{% endfor %}
    return array(
{% for e in range(width) %}
    {% set from, word = "texel%d" % (e * size // 4 // texel), e * size // 4 % texel %}
    {% if size == 1 %}
        i32(({{ from }}[{{ word }}] >> {{ "(at % 4u * 8u)" if width == 1 else "%du" % (e % 4 * 8) }}) & 255u),
    {% elif type == "i64" %}
        join(vec2({{ from }}[{{ word }}], {{ from }}[{{ word + 1 }}])),
    {% else %}
        bitcast<{{ type }}>({{ from }}[{{ word }}]),
    {% endif %}
{% endfor %}
    );
}
{% if width == 1 %}
fn {{ name }}_get(address: u32) -> {{ type }} { return {{ name }}_load(address)[0]; }
{% endif %}
{% endmacro %}


{# Runs the caller's statements on the place where a unit lives. #}
{% macro on_page(array, unit, units_a_page) %}
{% if array.pages == 1 %}
{{ caller("%s_page0[%s]" % (array.name, unit)) }}
{% else %}
    {% for page in range(array.pages) %}
    if (({{ unit }}) / {{ units_a_page }}u == {{ page }}u) {
{{ caller("%s_page%d[(%s) %% %du]" % (array.name, page, unit, units_a_page)) }}
    }
    {% endfor %}
{% endif %}
{% endmacro %}


{# Converts a value of WGSL type `type` for storing in `array`. #}
{% macro stored(value, type, array) %}
{% if array.dtype != "bool" %}{{ array.type }}({{ value }})
{%- elif type == "f32" %}i32((bitcast<u32>({{ value }}) << 1u) != 0u)
{%- else %}i32({{ value }} != {{ type }}(0))
{%- endif %}
{% endmacro %}


{# The function that converts a value loaded from `array` to WGSL type `type`. #}
{% macro to_type(type, array) %}{{ "widen" if type == "i64" and array.dtype == "int32" else type }}{% endmacro %}
