{#
Declares an array `x` and the functions through which kernels reach it. Addresses count elements.

    x_load(address) -> array<type, width>      x_store(address, values)
    x_get(address) -> type                     x_set(address, value)          if the width is 1

They hide how a dtype is stored, wide loads, and where the array is: in a block of its own or a shared one, across
several bindings (pages), or in a texture. A block is an array of units, and a unit is one or more words.
#}
{% macro unit_type(block) %}
{% set part, parts = ("u64", block.words // 2) if block.paired else ("u32", block.words) %}
{{ part if parts == 1 else "vec%d<%s>" % (parts, part) }}
{%- endmacro %}

{% macro declare_block(block, binding) %}
{% for page in range(block.pages) %}
@group(0) @binding({{ binding + page }})
    {% if block.texture %}
var {{ block.name }}_texture: texture_storage_2d<{{ block.kind }}, read>;
    {% else %}
var<storage, {{ "read_write" if block.writable else "read" }}> {{ block.name }}_page{{ page }}: array<{{ "atomic<u32>" if block.atomic else unit_type(block) }}>;
    {% endif %}
{% endfor %}
{% endmacro %}

{% macro declare(array, limits, row_words) %}
{% set name, type, width, block, size = array.name, array.type, array.width, array.block, array.dtype.itemsize %}
{% set units = [width * size // (4 * block.words), 1] | max %}
{% set locate %}
    let at = {{ "p.%s_offset + " % name if array.has_offset }}address;
    let first = at {{ "* 2" if size > 4 * block.words else "/ %d" % (4 * block.words // size) }}u;
{% endset %}
fn {{ name }}_load(address: u32) -> array<{{ type }}, {{ width }}> {
{{ locate }}
{% if block.texture %}
    let place = vec2(first % {{ row_words // block.words }}u, first / {{ row_words // block.words }}u);
{% endif %}
{% for u in range(units) %}
    {% if block.texture %}
    let unit{{ u }} = textureLoad({{ block.name }}_texture, place + vec2({{ u }}u, 0u));
    {% else %}
    var unit{{ u }}: {{ unit_type(block) }};
        {% call(place) on_page(block, "first + %du" % u, limits) %}
        unit{{ u }} = {{ "atomicLoad(&%s)" % place if block.atomic else place }};
        {% endcall %}
    {% endif %}
{% endfor %}
    return array(
{% for e in range(width) %}
        {{ decoded(array, e) }},
{% endfor %}
    );
}
{% if width == 1 %}
fn {{ name }}_get(address: u32) -> {{ type }} { return {{ name }}_load(address)[0]; }
{% endif %}

{% if array.writable %}
fn {{ name }}_store(address: u32, v: array<{{ type }}, {{ width }}>) {
{{ locate }}
{% for u in range(units) %}
    {% call(place) on_page(block, "first + %du" % u, limits) %}
    {% if width * size < 4 %}
        // WGSL stores only whole words, and other invocations may be writing the rest of this one.
        let shift = at % {{ 4 // size }}u * {{ 8 * size }}u;
        atomicXor(&{{ place }}, (atomicLoad(&{{ place }}) ^ ({{ encoded(array, 0) }} << shift)) & ({{ 256 ** size - 1 }}u << shift));
    {% elif block.atomic %}
        atomicStore(&{{ place }}, {{ packed(array, u) }});
    {% else %}
        {{ place }} = {{ unit_type(block) }}(
        {% for w in range(u * block.words, (u + 1) * block.words, 1 + block.paired) %}
            {{ "u64(%s) | (u64(%s) << 32u)" % (packed(array, w), packed(array, w + 1)) if block.paired else packed(array, w) }},
        {% endfor %}
        );
    {% endif %}
    {% endcall %}
{% endfor %}
}
{% if width == 1 %}
fn {{ name }}_set(address: u32, value: {{ type }}) { {{ name }}_store(address, array(value)); }
{% endif %}
{% endif %}
{% endmacro %}

{# The same functions for whichever of `x_set0`, `x_set1`... is `chosen`. #}
{% macro declare_chosen(array, sets) %}
{% set name, values = array.name, "array<%s, %d>" % (array.type, array.width) %}
fn {{ name }}_load(address: u32) -> {{ values }} {
{{ on_chosen("return %s_set%%d_load(address);" % name, sets) }}
}
{% if array.width == 1 %}
fn {{ name }}_get(address: u32) -> {{ array.type }} { return {{ name }}_load(address)[0]; }
{% endif %}
{% if array.writable %}
fn {{ name }}_store(address: u32, v: {{ values }}) {
{{ on_chosen("%s_set%%d_store(address, v);" % name, sets) }}
}
    {% if array.width == 1 %}
fn {{ name }}_set(address: u32, value: {{ array.type }}) { {{ name }}_store(address, array(value)); }
    {% endif %}
{% endif %}
{% endmacro %}

{% macro on_chosen(statement, sets) %}
    switch chosen {
{% for number in range(sets) %}
        {{ "case %du" % number if number else "default" }}: { {{ statement % number }} }
{% endfor %}
    }
{%- endmacro %}


{# Word `w` of the units that a load has fetched. #}
{% macro loaded(block, w) %}
{% set unit, i = "unit%d" % (w // block.words), w % block.words %}
{% if block.paired %}u32({{ unit }}{{ "[%d]" % (i // 2) if block.words > 2 }} >> {{ i % 2 * 32 }}u)
{%- else %}{{ unit }}{{ "[%d]" % i if block.words > 1 or block.texture }}
{%- endif %}
{% endmacro %}

{# Element `e` of a load. A load of one narrow element finds it in its word by its address, `at`. #}
{% macro decoded(array, e) %}
{% set dtype, bits = array.dtype, 8 * array.dtype.itemsize %}
{% set word = loaded(array.block, e * bits // 32) %}
{% if array.type == "i64" %}join(vec2({{ word }}, {{ loaded(array.block, 2 * e + 1) if bits == 64 else "0u" }}))
{%- elif array.type == "c64" %}c64(bitcast<f32>({{ word }}), bitcast<f32>({{ loaded(array.block, 2 * e + 1) }}))
{%- elif bits == 32 %}bitcast<{{ array.type }}>({{ word }})
{%- else %}
    {% set shift = "(at %% %du * %du)" % (32 // bits, bits) if array.width == 1 else "%du" % (e * bits % 32) %}
    {% if dtype.is_floating_point %}{{ dtype.name }}_value(({{ word }} >> {{ shift }}) & {{ 2 ** bits - 1 }}u)
    {%- elif dtype.is_signed %}(bitcast<i32>({{ word }} << ({{ 32 - bits }}u - {{ shift }})) >> {{ 32 - bits }}u)
    {%- else %}i32(({{ word }} >> {{ shift }}) & {{ 2 ** bits - 1 }}u)
    {%- endif %}
{% endif %}
{% endmacro %}


{# The bits of the narrow element `v[e]`. #}
{% macro encoded(array, e) %}
{% if array.dtype.is_floating_point %}{{ array.dtype.name }}_bits(v[{{ e }}])
{%- else %}(u32(v[{{ e }}]) & {{ 256 ** array.dtype.itemsize - 1 }}u)
{%- endif %}
{% endmacro %}

{# Word `w` of a store. #}
{% macro packed(array, w) %}
{% set size = array.dtype.itemsize %}
{% if array.type == "i64" %}halves(v[{{ w * 4 // size }}])[{{ w % (size // 4) }}]
{%- elif array.type == "c64" %}bitcast<u32>(v[{{ w // 2 }}][{{ w % 2 }}])
{%- elif size == 4 %}bitcast<u32>(v[{{ w }}])
{%- else %}{% for i in range(4 // size) %}{{ " | " if i }}({{ encoded(array, w * 4 // size + i) }} << {{ 8 * size * i }}u){% endfor %}
{%- endif %}
{% endmacro %}


{# Runs the caller's statements on the place where a unit lives. #}
{% macro on_page(block, unit, limits) %}
{% set units_a_page = limits.binding_bytes // (4 * block.words) %}
{% if block.pages == 1 %}
{{ caller("%s_page0[%s]" % (block.name, unit)) }}
{% else %}
    {% for page in range(block.pages) %}
    if (({{ unit }}) / {{ units_a_page }}u == {{ page }}u) {
{{ caller("%s_page%d[(%s) %% %du]" % (block.name, page, unit, units_a_page)) }}
    }
    {% endfor %}
{% endif %}
{% endmacro %}


{# The function that converts between two WGSL types. #}
{% macro conversion(source, target, signed=true) %}
{% if source != target and "c64" in (source, target) %}{{ ("%s_of_%s" % (target, source)).replace("i64", "i64" if signed else "u64") }}
{%- elif source == target or "i64" not in (source, target) %}{{ target }}
{%- elif "i32" in (source, target) %}{{ "widen" if target == "i64" else "low_word" }}
{%- elif target == "i64" %}{{ "long_of" if signed else "unsigned_of" }}
{%- else %}{{ "float_of" if signed else "float_of_unsigned" }}
{%- endif %}
{% endmacro %}

{# The function that converts a value loaded from `array` to WGSL type `type`. #}
{% macro to_type(type, array) %}{{ conversion(array.type, type, array.dtype.is_signed) }}{% endmacro %}

{# Converts a value of WGSL type `type` for storing in `array`. #}
{% macro stored(value, type, array) %}
{% if array.dtype.name != "bool" %}{{ conversion(type, array.type, array.dtype.name != "uint64") }}({{ value }})
{%- elif type == "f32" %}i32((bitcast<u32>({{ value }}) << 1u) != 0u)
{%- elif type == "c64" %}i32(((bitcast<u32>({{ value }}.x) | bitcast<u32>({{ value }}.y)) << 1u) != 0u)
{%- else %}i32(any({{ value }} != {{ type }}(0)))
{%- endif %}
{% endmacro %}
