{#
Defines `name(value, thread)`, which merges the values of `lanes` neighbouring threads and gives each of
them the result. Every thread of the workgroup must call it.
#}
{% macro across_lanes(name, type, merge, lanes, threads) %}
{% if lanes == 1 %}
fn {{ name }}(value: {{ type }}, thread: u32) -> {{ type }} { return value; }
{% else %}
var<workgroup> {{ name }}_values: array<{{ type }}, {{ threads }}>;

fn {{ name }}(value: {{ type }}, thread: u32) -> {{ type }} {
    let lane = thread % {{ lanes }}u;
    {{ name }}_values[thread] = value;
    for (var gap = {{ lanes // 2 }}u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (lane < gap) {
            {{ name }}_values[thread] = {{ merge }}({{ name }}_values[thread], {{ name }}_values[thread + gap]);
        }
    }
    workgroupBarrier();
    return {{ name }}_values[thread - lane];
}
{% endif %}
{% endmacro %}
