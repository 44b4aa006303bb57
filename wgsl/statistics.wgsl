{#
What a norm or a softmax must know of each group before it can write a result, for groups too long or too few to have
a team of threads each. A group is cut into pieces. This kernel sums up each piece in four numbers, and runs again on
those (`merging`) until one is left. The order is fixed, so the bits repeat.

| kind | the summary |
|---|---|
| moments | the mean, the sum of squared distances from it, and the count: a mean of squares would cancel |
| powers | the largest value, and the sum of `exp(x - largest)` |
| slopes | the sums of `grad * (x - mean)` and of `grad` |

Neighbouring threads always read neighbouring runs. Where a run lies along one group, `lanes` threads share a piece.
Where it lies `across` several groups, as in columns, a thread keeps a summary for each. `ragged` rows do not start
where runs do, so what their first and last runs hold of other rows is blanked out.
#}
{% from "lib/lanes.wgsl" import across_lanes %}
{% from "lib/walk.wgsl" import walk %}
{% set width = arrays.x.width %}
{% set owned = width if across else 1 %}
{% include "lib/divide.wgsl" %}

{% include "lib/float.wgsl" %}


{# The elements `e` of a run, joined in pairs, which keeps a sum of equal values exact. #}
{% macro paired(join, term, elements) %}
{% set half = elements | length // 2 %}
{{ "%s(%s, %s)" % (join, paired(join, term, elements[:half]), paired(join, term, elements[half:])) if half else term | replace("E", elements[0]) }}
{%- endmacro %}

fn plus(a: f32, b: f32) -> f32 { return a + b; }

// Finite, so that a piece in which everything is masked sums to 0 and not to NaN.
const LOWEST = -0x1.fffffep127f;

fn merged(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
{% if kind == "moments" %}
    let share = select(b.z / max(a.z + b.z, 1.0), 1.0, a.z == 0.0);
    let gap = b.x - a.x;
    return vec4(a.x + gap * share, a.y + b.y + settled(gap * a.z) * settled(gap * share), a.z + b.z, 0.0);
{% elif "powers" in kind %}
    let fade = exp_(-abs_(a.x - b.x));
    return vec4(max_(a.x, b.x), select(a.y + b.y * fade, a.y * fade + b.y, a.x < b.x), 0.0, 0.0);
{% else %}
    return a + b;
{% endif %}
}
{{ across_lanes("whole_piece", "vec4<f32>", "merged", lanes, threads) }}

fn kernel(job: u32, thread: u32) {
    let team = min(job, p.jobs - 1u) / {{ lanes }}u;
{% if across %}
    let piece = divide(team * {{ owned }}u, p.groups);
    let group = team * {{ owned }}u - piece * p.groups;
{% else %}
    let group = divide(team, p.pieces);
    let piece = team - group * p.pieces;
{% endif %}
{{ walk(spaces, "kept", "group") }}
{% for o in range(owned) %}
    var summary{{ o }} = vec4({{ "LOWEST" if "powers" in kind else "0.0" }}, 0.0, 0.0, 0.0);
    let mean{{ o }} = {{ "mean_get(kept_mean + %du * p.mean_step)" % o if "mean" in arrays else "0.0" }};
{% endfor %}

    let begin = piece * p.jump + job % {{ lanes }}u;
    let runs = {{ "(kept_x %% %du + p.length + %du) / %du" % (width, width - 1, width) if ragged else "p.runs" }};
    for (var i = begin; i < min(begin + p.reach, runs); i += p.step) {
{{ walk(spaces, "along", "i * %du" % (1 if merging else width // owned)) }}
{% if ragged %}
        let skipped = kept_x % {{ width }}u;
    {% for name, array, blank in (("x", "x", "INF | SIGN" if "powers" in kind else "0u"), ("g", "grad", "0u")) if array in arrays %}
        let all_{{ name }} = {{ array }}_load(kept_x - skipped + along_x);
        let {{ name }} = array(
        {% for e in range(width) %}
            from_bits(select({{ blank }}, bitcast<u32>(all_{{ name }}[{{ e }}]), along_x + {{ e }}u - skipped < p.length)),
        {% endfor %}
        );
    {% endfor %}
{% else %}
        let x = x_load(kept_x + along_x);
    {% if "grad" in arrays %}
        let g = grad_load(kept_grad + along_grad);
    {% endif %}
{% endif %}
{% if "grad" not in arrays %}
        let g = x;
{% endif %}
        let count = summary0.z;  // the same for all of a thread's groups, which so share one division
{% for o in range(owned) %}
    {% set run = [o] if across else range(width) | list %}
    {% if merging %}
        let found{{ o }} = vec4(x[0], x[1], x[2], x[3]);
    {% elif kind == "moments" %}
        let centre{{ o }} = settled({{ paired("plus", "x[E]", run) }} * {{ 1 / run | length }});
        let squares{{ o }} = {{ paired("plus", "(x[E] - centre%d) * (x[E] - centre%d)" % (o, o), run) }};
        let found{{ o }} = vec4(centre{{ o }}, squares{{ o }}, {{ run | length }}.0, 0.0);
    {% elif "powers" in kind %}
        let peak{{ o }} = max_({{ paired("max_", "x[E]", run) }}, LOWEST);
        {% if run | length == 1 %}
        let powers{{ o }} = nan_if(bitcast<u32>(x[{{ o }}]) == INF, f32(bitcast<u32>(x[{{ o }}]) != (INF | SIGN)));
        {% else %}
        let powers{{ o }} = {{ paired("plus", "exp_(x[E] - peak%d)" % o, run) }};
        {% endif %}
        let found{{ o }} = vec4(peak{{ o }}, powers{{ o }}, 0.0, 0.0);
    {% else %}
        let slope{{ o }} = {{ paired("plus", "g[E] * (x[E] - mean%d)" % o, run) }};
        let found{{ o }} = vec4(slope{{ o }}, {{ paired("plus", "g[E]", run) }}, 0.0, 0.0);
    {% endif %}
        summary{{ o }} = merged(vec4(summary{{ o }}.xy, count, 0.0), found{{ o }});
{% endfor %}
    }

    summary0 = whole_piece(summary0, thread);
    if (job < p.jobs && job % {{ lanes }}u == 0u) {
{% set last = {"moments": "div_(S.y, S.z)", "powers": "div_(1.0, S.y)", "log_powers": "log_(S.y)", "slopes": "S.y"} %}
{% for o in range(owned) %}
    {% set s = "summary%d" % o %}
    {% if "summaries" in arrays %}
        summaries_store(((group + {{ o }}u) * p.pieces + piece) * 4u, array({{ s }}.x, {{ s }}.y, {{ s }}.z, 0.0));
    {% else %}
        first_set(group + {{ o }}u, {{ s }}.x);
        second_set(group + {{ o }}u, {{ last[kind] | replace("S", s) }});
    {% endif %}
{% endfor %}
    }
}
