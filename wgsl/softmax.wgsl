{#
softmax or log_softmax of `x`; with `grad`, the gradient, and `x` is the result. `lanes` threads share a row. If a run
lies `across` rows, as it does down columns, one thread has all of those.
#}
{% from "lib/lanes.wgsl" import across_lanes %}
{% from "lib/softmax.wgsl" import result %}
{% set width = arrays.x.width %}
{% set owned = width if across else 1 %}
{% include "lib/divide.wgsl" %}

{% include "lib/fused.wgsl" if fused is defined else "lib/float.wgsl" %}


fn plus(a: f32, b: f32) -> f32 { return a + b; }
{{ across_lanes("row_sum", "f32", "plus", lanes, threads) }}
{{ across_lanes("row_max", "f32", "max_", lanes, threads) }}

{% macro each_run() %}
    for (var i = job % {{ lanes }}u * {{ width // owned }}u; i < end; i += {{ lanes * width // owned }}u) {
        let address = start + i * p.inner;
        let x = x_load(address);
{% if "grad" in arrays %}
        let g = grad_load(address);
{% endif %}
{{ caller() }}
    }
{% endmacro %}

fn kernel(job: u32, thread: u32) {
    let row = job / {{ lanes }}u * {{ owned }}u;
    let start = row / p.inner * p.length * p.inner + row % p.inner;
    let end = select(0u, p.length, job < p.jobs);
{% for o in range(owned) %}
    var total{{ o }} = 0.0;
    var peak{{ o }} = from_bits(INF | SIGN);
{% endfor %}
{% if "grad" in arrays %}
    {% call each_run() %}
        {% for o in range(owned) %}
        total{{ o }} += {% for e in range(o, width, owned) %}{{ " + " if e > o }}g[{{ e }}]{{ " * x[%d]" % e if not log }}{% endfor %};
        {% endfor %}
    {% endcall %}
    total0 = row_sum(total0, thread);
{% else %}
    {% call each_run() %}
        {% for e in range(width) %}
        peak{{ e % owned }} = max_(peak{{ e % owned }}, x[{{ e }}]);
        {% endfor %}
    {% endcall %}
    peak0 = row_max(peak0, thread);
    {% call each_run() %}
        {% for o in range(owned) %}
        total{{ o }} += {% for e in range(o, width, owned) %}{{ " + " if e > o }}exp_(x[{{ e }}] - peak{{ o }}){% endfor %};
        {% endfor %}
    {% endcall %}
    {% for o in range(owned) %}
    total{{ o }} = {{ "log_(" if log else "div_(1.0, " }}row_sum(total{{ o }}, thread));
    {% endfor %}
{% endif %}
{% call each_run() %}
        out_store(address, array(
    {% for e in range(width) %}
            {{ result(log, "grad" in arrays, e, "peak%d" % (e % owned), "total%d" % (e % owned)) }},
    {% endfor %}
        ));
{% endcall %}
}
