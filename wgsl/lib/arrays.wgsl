{#
Declares an array `x` and the functions through which kernels reach it. Addresses count elements.

    x_load(address) -> array<type, width>      x_store(address, values)
    x_get(address) -> type                     x_set(address, value)          if the width is 1

They hide three things: how a dtype is stored, wide loads, and arrays that span several bindings (pages).
#}
{% macro declare(array, binding, limits) %}
{% set name, type, width = array.name, array.type, array.width %}
{% set size = array.dtype.itemsize %}
{% set narrow, bits, per_word = size < 4, 8 * size, [4 // size, 1] | max %}
{% set split = size == 8 and type == "i32" %}
{% set paired = size < 8 and limits.widest == 8 and size * width in ((8, 16) if size == 2 else (8, 32)) and size > 1 %}
{% set piecewise = width < per_word and array.writable %}
{# A unit is what one access moves: its WGSL type, its size, and how many elements it holds. #}
{% if narrow %}
    {% set count = [width, per_word] | max %}
    {% set bytes = count * size %}
    {% set word, parts = ("u64", bytes // 8) if paired else ("u32", bytes // 4) %}
    {% set unit = "atomic<u32>" if piecewise else word if parts == 1 else "vec%d<%s>" % (parts, word) %}
{% elif split %}
    {% set unit, bytes, count = "vec2<i32>", 8, 1 %}
{% elif paired %}
    {% set unit, bytes, count = "u64" if width == 2 else "vec4<u64>", 4 * width, width %}
{% else %}
    {% set count = [width, 4] | min %}
    {% set element = "u32" if size == 4 and type == "i64" else type %}
    {% set unit = element if count == 1 else "vec%d<%s>" % (count, element) %}
    {% set bytes = count * size %}
{% endif %}
{% set units = [width // count, 1] | max %}
{% for page in range(array.pages) %}
@group(0) @binding({{ binding + page }})
var<storage, {{ "read_write" if array.writable else "read" }}> {{ name }}_page{{ page }}: array<{{ unit }}>;
{% endfor %}

fn {{ name }}_load(address: u32) -> array<{{ type }}, {{ width }}> {
    let at = {{ "p.%s_offset + " % name if array.has_offset }}address;
{% for u in range(units) %}
    var unit{{ u }}: {{ "u32" if piecewise else unit }};
    {% call(place) on_page(array, "at / %du + %du" % (count, u), limits.binding_bytes // bytes) %}
        unit{{ u }} = {{ "atomicLoad(&%s)" % place if piecewise else place }};
    {% endcall %}
{% endfor %}
    return array(
{% for e in range(width) %}
    {% set from, i = "unit%d" % (e // count), e % count %}
    {% if narrow %}
        {% set part = from ~ ("[%d]" % (i // (count // parts)) if parts > 1 else "") %}
        {% set word = "u32(%s >> %du)" % (part, i // per_word % 2 * 32) if paired else part %}
        {{ decoded(array, word, i) }},
    {% elif paired %}
        {{ decoded(array, "u32(%s%s >> %du)" % (from, "[%d]" % (i // 2) if count == 8 else "", i % 2 * 32)) }},
    {% elif size == 4 and type == "i64" %}
        {{ decoded(array, from ~ ("[%d]" % i if count > 1 else "")) }},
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
    {% if piecewise %}
        // WGSL stores only whole words, and other invocations may be writing the rest of this one.
        let shift = at % {{ per_word }}u * {{ bits }}u;
        atomicXor(&{{ place }}, (atomicLoad(&{{ place }}) ^ ({{ encoded(array, 0) }} << shift)) & ({{ 2 ** bits - 1 }}u << shift));
    {% elif paired %}
        {{ place }} = {{ unit }}(
        {% for e in range(0, count, 2 * per_word) %}
            u64({{ packed(array, e) }}) | (u64({{ packed(array, e + per_word) }}) << 32u),
        {% endfor %}
        );
    {% elif narrow %}
        {{ place }} = {{ unit }}({% for e in range(0, count, per_word) %}{{ packed(array, e) }}, {% endfor %});
    {% elif split %}
        {{ place }} = vec2(v[{{ u }}], v[{{ u }}] >> 31u);
    {% else %}
        {{ place }} = {{ unit }}({% for i in range(count) %}{{ element }}(v[{{ u * count + i }}]), {% endfor %});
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
{% set size = array.dtype.itemsize %}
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
    {% if size == 8 and type == "i64" %}
        join(vec2({{ from }}[{{ word }}], {{ from }}[{{ word + 1 }}])),
    {% else %}
        {{ decoded(array, "%s[%d]" % (from, word), e) }},
    {% endif %}
{% endfor %}
    );
}
{% if width == 1 %}
fn {{ name }}_get(address: u32) -> {{ type }} { return {{ name }}_load(address)[0]; }
{% endif %}
{% endmacro %}


{# Element `e` of a load, from the word that holds it. A load of one narrow element finds it by its address, `at`. #}
{% macro decoded(array, word, e=0) %}
{% set dtype, bits = array.dtype, 8 * array.dtype.itemsize %}
{% if bits >= 32 %}
    {% if array.type == "i64" %}bitcast<i64>(u64({{ word }})){% else %}bitcast<{{ array.type }}>({{ word }}){% endif %}
{%- else %}
    {% set shift = "(at %% %du * %du)" % (32 // bits, bits) if array.width == 1 else "%du" % (e * bits % 32) %}
    {% if dtype.is_floating_point %}{{ dtype.name }}_value(({{ word }} >> {{ shift }}) & {{ 2 ** bits - 1 }}u)
    {%- elif dtype.is_signed %}(bitcast<i32>({{ word }} << ({{ 32 - bits }}u - {{ shift }})) >> {{ 32 - bits }}u)
    {%- else %}i32(({{ word }} >> {{ shift }}) & {{ 2 ** bits - 1 }}u)
    {%- endif %}
{% endif %}
{% endmacro %}


{# The bits of `v[e]`, and the word that holds the elements from that one on. #}
{% macro encoded(array, e) %}
{% set dtype = array.dtype %}
{% if dtype.itemsize == 4 %}{{ "u32" if array.type == "i64" else "bitcast<u32>" }}(v[{{ e }}])
{%- elif dtype.is_floating_point %}{{ dtype.name }}_bits(v[{{ e }}])
{%- else %}(u32(v[{{ e }}]) & {{ 256 ** dtype.itemsize - 1 }}u)
{%- endif %}
{% endmacro %}

{% macro packed(array, e) %}
{% set size = array.dtype.itemsize %}
{% for i in range(4 // size) %}{{ " | " if i }}({{ encoded(array, e + i) }} << {{ 8 * size * i }}u){% endfor %}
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
{% if array.dtype.name == "uint64" and (type, array.type) == ("f32", "i64") %}bitcast<i64>(u64({{ value }}))
{%- elif array.dtype.name != "bool" %}{{ array.type }}({{ value }})
{%- elif type == "f32" %}i32((bitcast<u32>({{ value }}) << 1u) != 0u)
{%- else %}i32({{ value }} != {{ type }}(0))
{%- endif %}
{% endmacro %}


{# The function that converts a value loaded from `array` to WGSL type `type`. #}
{% macro to_type(type, array) %}
{% if (type, array.type) == ("i64", "i32") and array.dtype.is_signed %}widen
{%- elif (type, array.type) == ("f32", "i64") and not array.dtype.is_signed %}unsigned_float
{%- else %}{{ type }}
{%- endif %}
{% endmacro %}
