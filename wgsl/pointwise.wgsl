{# Any formula over any number of strided arrays. A thread handles `p.repeat` runs of `width` elements. #}
{% from "lib/arrays.wgsl" import stored, to_type %}
{% from "lib/walk.wgsl" import walk %}
{% set results = body[1] %}
{% set inner = dict(spaces)["space"][0] - 1 %}
{% include "lib/divide.wgsl" %}

{% include "lib/formula.wgsl" %}


fn run(index: u32) {
{{ walk(spaces, "space", "index") }}
{% for source in sources %}
    {% set name = "in%d" % loop.index0 %}
    {% if source == "repeated" %}
    let {{ name }} = {{ name }}_get(space_{{ name }});
    {% elif source == "array" %}
        {% for e in range(0, width, arrays[name].width) %}
    let {{ name }}_{{ e }} = {{ name }}_load(space_{{ name }} + {{ e }}u * p.space_{{ name }}{{ inner }});
        {% endfor %}
    {% endif %}
{% endfor %}
{% for e in range(width) %}
    let result{{ e }} = formula(
    {% for source in sources %}
        {% set name = "in%d" % loop.index0 %}
        {% if source == "scalar" %}
        {{ "join" if type == "i64" }}(p.{{ name }}),
        {% elif source == "position" %}
        T(i32(p.{{ name }}_offset + space_{{ name }} + {{ e }}u * p.space_{{ name }}{{ inner }})),
        {% elif source == "repeated" %}
        {{ to_type(type, arrays[name]) }}({{ name }}),
        {% else %}
        {{ to_type(type, arrays[name]) }}({{ name }}_{{ e - e % arrays[name].width }}[{{ e % arrays[name].width }}]),
        {% endif %}
    {% endfor %}
    );
{% endfor %}
{% for _ in results %}
    {% set k = loop.index0 %}
    {% set out = arrays["out%d" % k] %}
    {% for first in range(0, width, out.width) %}
    out{{ k }}_store(space_out{{ k }} + {{ first }}u * p.space_out{{ k }}{{ inner }}, array(
        {% for e in range(first, first + out.width) %}
        {{ stored("result%d[%d]" % (e, k), type, out) }},
        {% endfor %}
    ));
    {% endfor %}
{% endfor %}
}

fn kernel(job: u32, thread: u32) {
{% if limits.software %}
    // Subgroups run one after another. Their lanes take neighbouring runs, so that the caches see one stream.
    let lane = job % {{ limits.subgroup }}u;
    let first = (job - lane) * p.repeat + lane;
    let end = min(first + p.repeat * {{ limits.subgroup }}u, p.runs);
    for (var i = first; i < end; i += {{ limits.subgroup }}u) {
        run(i * {{ width }}u);
    }
{% else %}
    if (job < p.runs) {
        run(job * {{ width }}u);
    }
{% endif %}
}
