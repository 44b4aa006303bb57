{#
Running totals on hardware, along rows whose elements are neighbours or nearly so. `lanes` threads share a chunk.

They load and store it side by side, so both are coalesced, and swap it through workgroup memory so that each gets `run`
neighbours to total by itself. A gap after each run keeps the threads on different banks. The runs' totals are then
scanned in doubling steps, with barriers rather than subgroups, whose size is unknown.
#}
{% from "lib/arrays.wgsl" import to_type %}
{% set type = arrays.out.type %}
{% set merge, neutral = ("add_", "number(0)") if op == "sum" else ("mul_", "number(1)") %}
{% include "lib/elements.wgsl" %}


var<workgroup> elements: array<T, {{ threads * (run + 1) }}>;
var<workgroup> totals: array<T, {{ threads }}>;

fn padded(i: u32) -> u32 { return i + i / {{ run }}u; }

fn kernel(job: u32, thread: u32) {
    let lane = thread % {{ lanes }}u;
    let team = job / {{ lanes }}u;
    let chunk = team / p.inner % p.chunks;
    let row = team / p.inner / p.chunks * p.length * p.inner + team % p.inner;
    let end = select(0u, p.length, job < p.jobs);
    let first = chunk * {{ lanes * run }}u + lane;
    let slot = (thread - lane) * {{ run }}u + lane;
{% for i in range(0, run * lanes, lanes) %}
    let loaded{{ i }} = {{ to_type(type, arrays.x) }}(x_get(select(0u, row + (first + {{ i }}u) * p.inner, first + {{ i }}u < end)));
    elements[padded(slot + {{ i }}u)] = select({{ neutral }}, loaded{{ i }}, first + {{ i }}u < end);
{% endfor %}
    workgroupBarrier();

    let own = thread * {{ run + 1 }}u;
    let total0 = elements[own];
{% for i in range(1, run) %}
    let total{{ i }} = {{ merge }}(total{{ i - 1 }}, elements[own + {{ i }}u]);
{% endfor %}
    var total = total{{ run - 1 }};
    totals[thread] = total;
    for (var gap = 1u; gap < {{ lanes }}u; gap *= 2u) {
        workgroupBarrier();
        if (lane >= gap) {
            total = {{ merge }}(totals[thread - gap], total);
        }
        workgroupBarrier();
        totals[thread] = total;
    }

{% if totals_only %}
    if (job < p.jobs && lane == {{ lanes - 1 }}u) {
        out_set(team, total);
    }
{% else %}
    workgroupBarrier();
    var before = {{ neutral }};
    if (lane > 0u) {
        before = totals[thread - 1u];
    }
    {% if "carry" in arrays %}
    if (job < p.jobs && chunk > 0u) {
        before = {{ merge }}(carry_get(team - p.inner), before);
    }
    {% endif %}
    {% for i in range(run) %}
    elements[own + {{ i }}u] = {{ merge }}(before, total{{ i }});
    {% endfor %}
    workgroupBarrier();
    {% for i in range(0, run * lanes, lanes) %}
    if (first + {{ i }}u < end) {
        out_set(row + (first + {{ i }}u) * p.inner, elements[padded(slot + {{ i }}u)]);
    }
    {% endfor %}
{% endif %}
}
