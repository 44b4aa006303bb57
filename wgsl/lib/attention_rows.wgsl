{# For software adapters, where barriers are slow. A thread keeps `rows` of its own rows in registers. #}

{# Defines `{name}{tag}_{i}`, the vectors of one row of an array. #}
{% macro load(name, row, tag="") %}
{% for i in range(0, widths[name], 4) %}
    let {{ name }}{{ tag }}_{{ i }} = {{ name }}_vector({{ row }}, {{ i }}u);
{% endfor %}
{% endmacro %}

{% macro inner(a, b, name) %}
total({% for i in range(0, widths[name], 4) %}{{ " + " if i }}{{ a }}_{{ i }} * {{ b }}_{{ i }}{% endfor %})
{%- endmacro %}

{% macro accumulate(name, r, factor, source, shrink="") %}
{% for i in range(0, widths[name], 4) %}
        {{ name }}{{ r }}_{{ i }} = {{ name }}{{ r }}_{{ i }}{{ shrink }} + {{ factor }} * {{ source }}_{{ i }};
{% endfor %}
{% endmacro %}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    enter(job, {{ rows }}u);
{% for r in range(rows) %}
    let row{{ r }} = min(part.first + {{ r }}u, {{ own }} - 1u);
    {% for name in (["key"] + ["value"] * ("d_key" in arrays) if by_key else ["query"] if forward else ["query", "grad", "out"]) %}
{{ load(name, "row%d" % r, r) }}
    {% endfor %}
    {% if forward %}
    var summary{{ r }} = vec2(LOWEST, 0.0);
    {% elif not by_key %}
    var summary{{ r }} = vector(summary_load(summary_place(row{{ r }})));
    summary{{ r }}.z = {{ inner("grad%d" % r, "out%d" % r, "out") }};
    if (part.split == 0u) {
        full_summary_store(summary_place(row{{ r }}), parts(summary{{ r }}));
    }
    {% endif %}
    {% for name in results %}
        {% for i in range(0, widths[name], 4) %}var {{ name }}{{ r }}_{{ i }} = vec4(0.0); {% endfor %}

    {% endfor %}
{% endfor %}
    let end = part.end;
    for (var at = part.start; at < end; at++) {
{% for name in (["query", "grad"] if by_key else ["key", "value"]) %}
{{ load(name, "at") }}
{% endfor %}
{% if by_key %}
        let summary = vector(summary_load(summary_place(at)));
{% endif %}
{% for r in range(rows) %}
    {% set q, k = ("", r) if by_key else (r, "") %}
    {% set pair = "at, row%d" % r if by_key else "row%d, at" % r %}
        {
        let score = score_of({{ inner("query%s" % q, "key%s" % k, "key") }}, {{ pair }}, true);
        let factor = kept({{ pair }});
    {% if forward %}
        // A new highest score shrinks all that came before it. Any other is itself shrunk.
        let rises = !isnan_(score) & (score > summary{{ r }}.x);
        let shrink = exp_(-abs_(score - summary{{ r }}.x));
        let earlier = select(1.0, shrink, rises);
        let weight = select(shrink, 1.0, rises);
        summary{{ r }} = vec2(select(summary{{ r }}.x, score, rises), summary{{ r }}.y * earlier + weight);
        let share = weight * factor;
{{ accumulate("out", r, "share", "value", " * earlier") }}
    {% else %}
        let weight = exp_(score - summary{{ q }}.x) * summary{{ q }}.y;
        let share = weight * factor;
        {% if results != ["d_value"] %}
        let slope = weight * ({{ inner("grad%s" % q, "value%s" % k, "value") }} * factor - summary{{ q }}.z) * p.scale;
        {% endif %}
        {% for name in results %}
{{ accumulate(name, r, *{"d_query": ("slope", "key"), "d_key": ("slope", "query"), "d_value": ("share", "grad")}[name]) }}
        {% endfor %}
    {% endif %}
        }
{% endfor %}
    }
{% for r in range(rows) %}
    {% if forward %}
    let inverse{{ r }} = finish(row{{ r }}, summary{{ r }}.x, summary{{ r }}.y, true);
    {% endif %}
    {% for name in results %}
        {% for i in range(0, widths[name], 4) %}
    put_{{ name }}(row{{ r }}, {{ i }}u, {{ name }}{{ r }}_{{ i }}{{ " * inverse%d" % r if forward }});
        {% endfor %}
    {% endfor %}
{% endfor %}
}
