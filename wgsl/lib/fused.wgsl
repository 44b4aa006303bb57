{#
Defines the store function of a result, or the load function of an input, that a formula replaces. The address is an
index into the formula's arrays. The kernel must store each element once, and load it once too if the formula
stores others. It needs lib/divide.wgsl.
#}
{% from "lib/runs.wgsl" import define_formula, evaluate_run %}
{% from "lib/walk.wgsl" import walk %}
{% include "lib/elements.wgsl" %}

{% include "lib/special.wgsl" %}

{% for own, constants in fused %}
{% set name, runs = own.name, dict(constants) %}
{{ define_formula(name ~ "_formula", runs.arity, runs.body) }}
{% if own.writable %}
fn {{ name }}_store(address: u32, values: array<f32, {{ own.width }}>) {
{% else %}
fn {{ name }}_load(address: u32) -> array<f32, {{ own.width }}> {
    var values: array<f32, {{ own.width }}>;
{% endif %}
{% for first in range(0, own.width, runs.width) %}
    {
    let index = address + {{ first }}u;
    {% if own.writable %}
    let passed = array({% for e in range(runs.width) %}values[{{ first + e }}], {% endfor %});
    {% endif %}
{{ walk(spaces, name ~ "_space", "index") }}
{{ evaluate_run(arrays, type, runs.width, runs.sources, runs.targets, name ~ "_formula") }}
    {% for e in range(runs.width) if not own.writable %}
    values[{{ first + e }}] = result{{ e }}[0];
    {% endfor %}
    }
{% endfor %}
{% if not own.writable %}
    return values;
{% endif %}
}
{% endfor %}
