{#
Attention and its gradients, without a matrix of scores. A thread keeps `rows` queries in registers and walks the keys,
or for the gradients of the keys and the values, keeps those and walks the queries.

Each query has a `summary`: its highest score, the reciprocal of its softmax's divisor and, once its own gradient has
been computed, the dot product of its result and that result's gradient.
#}
{% from "lib/walk.wgsl" import walk %}
{% set by_key = "d_key" in arrays or "d_value" in arrays %}
{% set walks = dict(shared) %}
{% set forward = "grad" not in arrays %}
{% set own, other = ("p.keys", "p.queries") if by_key else ("p.queries", "p.keys") %}
{% include "lib/divide.wgsl" %}

{% include "lib/float.wgsl" %}


{% macro size(name) %}{{ value_width if name in ("value", "d_value", "out", "grad") else key_width }}{% endmacro %}
{% macro address(name, row) %}batch_{{ walks[name] }} + {{ row }} * p.{{ walks[name] }}_row{% endmacro %}

{# Defines `{name}{tag}_{i}`, the vectors of one row of an array. #}
{% macro load(name, row, tag="") %}
{% for i in range(0, size(name) | int, 4) %}
    let {{ name }}{{ tag }}_{{ i }} = vector({{ name }}_load({{ address(name, row) }} + {{ i }}u));
{% endfor %}
{% endmacro %}

{% macro inner(a, b, name) %}
total({% for i in range(0, size(name) | int, 4) %}{{ " + " if i }}{{ a }}_{{ i }} * {{ b }}_{{ i }}{% endfor %})
{%- endmacro %}

{% macro accumulate(name, r, factor, source, kept="") %}
{% for i in range(0, size(name) | int, 4) %}
        {{ name }}{{ r }}_{{ i }} = {{ name }}{{ r }}_{{ i }}{{ kept }} + {{ factor }} * {{ source }}_{{ i }};
{% endfor %}
{% endmacro %}

fn vector(v: array<f32, 4>) -> vec4<f32> { return vec4(v[0], v[1], v[2], v[3]); }
fn parts(v: vec4<f32>) -> array<f32, 4> { return array(v.x, v.y, v.z, v.w); }
fn total(v: vec4<f32>) -> f32 { return (v.x + v.y) + (v.z + v.w); }

{% set results = ["out"] if forward else ["d_query", "d_key", "d_value"] | select("in", arrays) | list %}
fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let batch = divide(job, p.teams);
    let first = (job - batch * p.teams) * {{ rows }}u;
{{ walk(spaces, "batch", "batch") }}
{% for r in range(rows) %}
    let row{{ r }} = min(first + {{ r }}u, {{ own }} - 1u);
    {% for name in (["key"] + ["value"] * ("d_key" in arrays) if by_key else ["query"] if forward else ["query", "grad", "out"]) %}
{{ load(name, "row%d" % r, r) }}
    {% endfor %}
    {% if forward %}
    var summary{{ r }} = vec4(-3.4028234e38, 0.0, 0.0, 0.0);
    {% elif not by_key %}
    var summary{{ r }} = vector(summary_load((batch * p.queries + row{{ r }}) * 4u));
    summary{{ r }}.z = {{ inner("grad%d" % r, "out%d" % r, "out") }};
    {% endif %}
    {% for name in results %}
        {% for i in range(0, size(name) | int, 4) %}var {{ name }}{{ r }}_{{ i }} = vec4(0.0); {% endfor %}

    {% endfor %}
{% endfor %}
    let end = {{ "min(p.keys, first + %du)" % rows if causal and not by_key else other }};
    for (var at = {{ "first" if causal and by_key else "0u" }}; at < end; at++) {
{% for name in (["query", "grad"] if by_key else ["key", "value"]) %}
{{ load(name, "at") }}
{% endfor %}
{% if by_key %}
        let summary = vector(summary_load((batch * p.queries + at) * 4u));
{% endif %}
{% for r in range(rows) %}
    {% set q, k = ("", r) if by_key else (r, "") %}
    {% set i, j = ("at", "row%d" % r) if by_key else ("row%d" % r, "at") %}
        {
        let bias = {{ "bias_get(%s + %s * p.bias_column)" % (address("bias", i), j) if "bias" in arrays else "0.0" }};
        let shown = (bitcast<u32>(bias) != (INF | SIGN)){{ " & (%s <= %s)" % (j, i) if causal }};
        let score = {{ inner("query%s" % q, "key%s" % k, "key") }} * p.scale + bias;
    {% if forward %}
        // A new highest score shrinks all that came before it. Any other is itself shrunk.
        let rises = shown & !isnan_(score) & (score > summary{{ r }}.x);
        let shrink = exp_(-abs_(score - summary{{ r }}.x));
        let kept = select(1.0, shrink, rises);
        let weight = select(0.0, select(shrink, 1.0, rises), shown);
        summary{{ r }} = vec4(select(summary{{ r }}.x, score, rises), summary{{ r }}.y * kept + weight, 0.0, 0.0);
{{ accumulate("out", r, "weight", "value", " * kept") }}
    {% else %}
        let weight = select(0.0, exp_(score - summary{{ q }}.x) * summary{{ q }}.y, shown);
        {% if results != ["d_value"] %}
        let slope = weight * ({{ inner("grad%s" % q, "value%s" % k, "value") }} - summary{{ q }}.z) * p.scale;
        {% endif %}
        {% for name in results %}
{{ accumulate(name, r, *{"d_query": ("slope", "key"), "d_key": ("slope", "query"), "d_value": ("weight", "grad")}[name]) }}
        {% endfor %}
    {% endif %}
        }
{% endfor %}
    }
{% for r in range(rows) %}
    {% if forward %}
    summary{{ r }}.y = select(0.0, div_(1.0, summary{{ r }}.y), nonzero_(summary{{ r }}.y));  // a blind query gives zeros
    summary{{ r }}.y = nan_if(bitcast<u32>(summary{{ r }}.x) == INF, summary{{ r }}.y);  // as softmax does
    {% endif %}
    {% if not by_key %}
    {{ "summary" if forward else "full_summary" }}_store((batch * p.queries + row{{ r }}) * 4u, parts(summary{{ r }}));
    {% endif %}
    {% for name in results %}
        {% for i in range(0, size(name) | int, 4) %}
    {{ name }}_store({{ address(name, "row%d" % r) }} + {{ i }}u, parts({{ name }}{{ r }}_{{ i }}{{ " * summary%d.y" % r if forward }}));
        {% endfor %}
    {% endfor %}
{% endfor %}
}
