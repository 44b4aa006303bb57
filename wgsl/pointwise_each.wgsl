{#
One formula over several sets of small contiguous arrays. Set `s` has the jobs below `p.end{s}`, and its
arrays are `set{s}_{slot}`. `slots` gives the slot of each result and then of each operand, or none for a scalar.
#}
{% set results = body[1] | length %}
{% include "lib/formula.wgsl" %}


{% macro in_each_set() %}
{% for s in range(sets) %}
    {% set start = "p.end%d" % (s - 1) if s else "0u" %}
    if (job - {{ start }} < p.end{{ s }} - {{ start }}) {
{{ caller("set%d" % s, "job - " ~ start) }}
    }
{% endfor %}
{% endmacro %}

fn kernel(job: u32, thread: u32) {
{% set loaded = slots[results:] | reject("none") | unique | list %}
{% for slot in loaded %}
    var value{{ slot }}: T;
{% endfor %}
{% call(name, at) in_each_set() %}
    {% for slot in loaded %}
        value{{ slot }} = {{ name }}_{{ slot }}_get({{ at }});
    {% endfor %}
{% endcall %}
    let result = formula(
{% for slot in slots[results:] %}
        {{ "p.in%d" % loop.index0 if slot is none else "value%d" % slot }},
{% endfor %}
    );
{% call(name, at) in_each_set() %}
    {% for slot in slots[:results] %}
        {{ name }}_{{ slot }}_set({{ at }}, result[{{ loop.index0 }}]);
    {% endfor %}
{% endcall %}
}
