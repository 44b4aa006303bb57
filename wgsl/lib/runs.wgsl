{#
The statements that evaluate `formula` on the `width` elements from `index` on. `sources` and `targets` say how to
reach each argument and result: see `Access` in runs.py.
#}
{% from "lib/arrays.wgsl" import stored, to_type %}
{% macro define_formula(name, arity, body) %}
fn {{ name }}({% for i in range(arity) %}in{{ i }}: T, {% endfor %}) -> array<T, {{ body[1] | length }}> {
{% for statement in body[0] %}
    {{ statement }}
{% endfor %}
    return array({{ body[1] | join(", ") }});
}
{% endmacro %}

{% macro evaluate_run(arrays, type, width, sources, targets, formula="formula") %}
{% for source in sources | unique(attribute="name") %}
    {% if source.kind == "repeated" %}
    let {{ source.name }} = {{ source.name }}_get({{ source.address }});
    {% elif source.kind == "array" %}
        {% for e in range(0, width, arrays[source.name].width) %}
    let {{ source.name }}_at{{ e }} = {{ source.name }}_load({{ source.address }} + {{ e }}u * {{ source.step }});
        {% endfor %}
    {% endif %}
{% endfor %}
{% for e in range(width) %}
    let result{{ e }} = {{ formula }}(
    {% for kind, name, address, step in sources %}
        {% if kind == "scalar" %}
        {{ "join" if type == "i64" }}(p.{{ name }}),
        {% elif kind == "passed" %}
        passed[{{ e }}],
        {% elif kind == "position" %}
        number(i32(p.{{ name }}_offset + {{ address }} + {{ e }}u * {{ step }})),
        {% elif kind == "repeated" %}
        {{ to_type(type, arrays[name]) }}({{ name }}),
        {% else %}
        {{ to_type(type, arrays[name]) }}({{ name }}_at{{ e - e % arrays[name].width }}[{{ e % arrays[name].width }}]),
        {% endif %}
    {% endfor %}
    );
{% endfor %}
{% for target in targets %}
    {% set k, out = loop.index0, arrays.get(target.name) %}
    {% for first in (range(0, width, out.width) if out else ()) %}
    {{ out.name }}_store({{ target.address }} + {{ first }}u * {{ target.step }}, array(
        {% for e in range(first, first + out.width) %}
        {{ stored("result%d[%d]" % (e, k), type, out) }},
        {% endfor %}
    ));
    {% endfor %}
{% endfor %}
{% endmacro %}
