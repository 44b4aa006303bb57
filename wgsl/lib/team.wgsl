{#
For the factorisations, in which a team of `lanes` threads works on a matrix where it lies in memory. A team is a
workgroup, or else a single thread, which needs no barriers. The template defines `fn work(team: u32, lane: u32)`.
#}
{% from "lib/lanes.wgsl" import across_lanes %}

{% macro team(lanes) %}
fn kernel(job: u32, thread: u32) {
{% if lanes == 1 %}
    if (job < p.jobs) {
        work(job, 0u);
    }
{% else %}
    work(job, thread);
{% endif %}
}

// Waits for the team, whose stores can then be read.
fn sync() { {{ "storageBarrier();" if lanes > 1 }} }
{% endmacro %}

{# The head of a loop whose turns are dealt out among the lanes. #}
{% macro dealt(index, start, end, lanes, lane="lane") -%}
for (var {{ index }} = {{ start }} + {{ lane }}; {{ index }} < {{ end }}; {{ index }} += {{ lanes }}u)
{%- endmacro %}

{# Defines `name(value, lane)`, which merges the values of `count` neighbours. It can be called again at once. #}
{% macro merged(name, type, merge, count, lanes) %}
fn {{ name }}_pair(a: {{ type }}, b: {{ type }}) -> {{ type }} { return {{ merge }}; }
{{ across_lanes(name ~ "_once", type, name ~ "_pair", count, lanes) }}
fn {{ name }}(value: {{ type }}, lane: u32) -> {{ type }} {
    {{ "workgroupBarrier();" if count > 1 }}
    return {{ name }}_once(value, lane);
}
{% endmacro %}
